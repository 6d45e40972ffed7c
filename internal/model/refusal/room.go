package refusal

import (
	"strings"

	"berth.dev/berth/internal/text"
)

// Where says in what kind of place a member needs room.
type Where int

// The kinds of place.
const (
	// Anywhere means that the caps rule out no domain.
	Anywhere Where = iota
	// NoneEligible means that the pod's own constraints match no node.
	NoneEligible
	// InNewDomain means that its policy's survive allows no domain that exists.
	InNewDomain
	// InDomains and OnNodes mean that the caps allow only some.
	InDomains
	OnNodes
)

// Room is where a member needs room. It is the remedy of several refusals.
type Room struct {
	Where Where
	// Places name the first few domains or nodes, for InDomains and OnNodes.
	Places []string
	// Survive is the level's label, for InNewDomain.
	Survive string
}

// String gives the remedy.
func (r Room) String() string {
	switch r.Where {
	case NoneEligible:
		return noneEligible + "; add one, or change those"
	case InNewDomain:
		return Step{Action: AddDomain, Field: r.Survive}.alone() + ", or " + Prefer.alone()
	case InDomains:
		return "add room in " + text.List(r.Places, "or")
	case OnNodes:
		return "add a node, or make room on " + text.List(r.Places, "or")
	default:
		return "add a node, or make room on one"
	}
}

const noneEligible = "no node matches its node selector, affinity, tolerations and storage classes"

// NeedsRoom is the remedy alone, for a member of whose nodes none could be examined for an [Advice].
type NeedsRoom struct {
	Member string
	Room   Room
}

// Reason implements Refusal.
func (NeedsRoom) Reason() Reason { return ReasonNoRoom }

// Words implements Refusal.
func (r NeedsRoom) Words() Words {
	return fact("for " + r.Member + ", " + r.Room.String())
}

// NoNodeFits is a pod that every node refuses, for a reader who is shown the reasons domain by domain.
type NoNodeFits struct {
	// Room is nil for a pod that is no member.
	Room *Room
	// Capped is true if the survival rule refuses some of its eligible nodes.
	Capped bool
}

// Reason implements Refusal.
func (r NoNodeFits) Reason() Reason {
	if r.Capped {
		return ReasonCaps
	}
	return ReasonNoRoom
}

// Words implements Refusal.
func (r NoNodeFits) Words() Words {
	switch {
	case r.Room != nil && r.Room.Where == NoneEligible:
		return fact(noneEligible)
	case r.Capped:
		return fact("no node that keeps its group within its caps can take it")
	default:
		return fact("no node can take it")
	}
}

// NoRoom is a member for which the planner has found no node, with all that it met on the way.
type NoRoom struct {
	Member string
	// Tally counts the allowed nodes by why they did not fit.
	Tally Tally
	// Storage and Seat are each nil unless one of those nodes was refused for that.
	Storage *Storage
	Seat    *Seat
	// Caps say why the member may not take its other nodes.
	Caps []Cap
	Room Room
}

// Reason implements Refusal. It is that of [NoNodeFits], which is what the same member gets in a smaller cluster.
func (r NoRoom) Reason() Reason {
	if len(r.Caps) > 0 {
		return ReasonCaps
	}
	return ReasonNoRoom
}

// Words implements Refusal.
func (r NoRoom) Words() Words {
	lead := "No room for " + r.Member
	if len(r.Tally) > 0 {
		lead += " (" + r.Tally.String() + ")"
	}
	var parts []Words
	if r.Storage != nil {
		parts = append(parts, r.Storage.Words())
	}
	if r.Seat != nil {
		parts = append(parts, r.Seat.Words())
	}
	if len(r.Caps) > 0 {
		parts = append(parts, Caps{Caps: r.Caps}.Words())
	}
	if r.Room.Where == NoneEligible {
		parts = append(parts, fact(noneEligible))
	}
	if len(parts) == 0 {
		return fact(lead)
	}
	return join([]Words{fact(lead), join(parts, "; ")}, ": ")
}

// join makes one refusal's words of several.
func join(parts []Words, separator string) Words {
	var messages, facts, fixes []string
	for _, part := range parts {
		messages = append(messages, part.Message)
		fixes = append(fixes, part.Fixes...)
		if part.Fact != "" {
			facts = append(facts, part.Fact)
		}
	}
	return Words{Message: strings.Join(messages, separator), Fact: strings.Join(facts, separator), Fixes: fixes}
}
