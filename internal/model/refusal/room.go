package refusal

import (
	"fmt"
	"strings"

	"berth.dev/berth/internal/model/topology"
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
		return noneEligible().Message
	case InNewDomain:
		return fmt.Sprintf("add a node in another %s, with the label %s, or in an outage apply a PlacementPolicy with "+
			"enforcement: Preferred", topology.LevelName(r.Survive), r.Survive)
	case InDomains:
		return "add room in " + text.List(r.Places, "or")
	case OnNodes:
		return "add a node, or make room on " + text.List(r.Places, "or")
	default:
		return "add a node, or make room on one"
	}
}

// words gives the remedy as a fix. Only NoneEligible has a fact of its own.
func (r Room) words() Words {
	if r.Where == NoneEligible {
		return noneEligible()
	}
	return Words{Message: r.String(), Fixes: []string{r.String()}}
}

func noneEligible() Words {
	return factAndFix("no node matches its node selector, affinity, tolerations and storage classes", "add one, or change those")
}

// NeedsRoom is the remedy alone, for an event in which the stock filters have given the facts.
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
	// NodeNamed is true if the reader is also told on which node to make room.
	NodeNamed bool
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
	fact := "no node can take it"
	if r.Capped {
		fact = "no node that keeps its group within its caps can take it"
	}
	switch {
	case r.Room == nil:
		return factAndFix(fact, "add a node that it can use")
	case r.Room.Where == Anywhere && r.NodeNamed:
		return factAndFix(fact, "add a node")
	default:
		return factAndFix(fact, r.Room.String())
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
		parts = append(parts, Caps{Caps: r.Caps, Room: r.Room}.Words())
	} else {
		parts = append(parts, r.Room.words())
	}
	details := join(parts, ": ")
	// Without their fixes between them, a colon would make one fact look like the cause of the one before.
	details.Fact = join(parts, "; ").Fact
	return join([]Words{fact(lead), details}, ": ")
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
