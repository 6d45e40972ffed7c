package refusal

import (
	"fmt"
	"slices"
	"strings"

	"berth.dev/berth/internal/text"
)

// Presence is how a member occupies a domain.
type Presence int

// The ways to be present.
const (
	ByPod Presence = iota
	ByVolume
	ByPlan
)

// Occupant is a member in a domain.
type Occupant struct {
	Name string
	By   Presence
}

// Share is the part of a group that one domain holds.
type Share struct {
	Occupants []Occupant
	// Size is that of the whole group, and Noun the word for its members, such as "members" or "controllers".
	Size int
	Noun string
}

// String gives "1 of 3 members (db-0, by its volume)".
func (s Share) String() string {
	var names []string
	for _, occupant := range s.Occupants {
		switch occupant.By {
		case ByVolume:
			names = append(names, occupant.Name+", by its volume")
		case ByPlan:
			names = append(names, occupant.Name+", as planned")
		default:
			names = append(names, occupant.Name)
		}
	}
	return fmt.Sprintf("%d of %d %s (%s)", len(s.Occupants), s.Size, s.Noun, text.List(names, "and"))
}

// Cap is why the survival rule refuses a member one node. If neither MissingLabel nor Domain is set, the node is needed
// for a member that has fewer places to go.
type Cap struct {
	// MissingLabel is the level that Policy says to survive, if the node lacks that label. Policy is empty for the default.
	MissingLabel string
	Policy       string

	// Domain names the domain around the node that is full, such as "zone a", and Level is the word for its kind.
	Domain string
	Level  string
	Share  Share
	// Needed is how many members the group needs in order to serve.
	Needed int
}

// SummaryOfCap is what a filter says of a node that the survival rule refuses. level is the word for the kind of domain
// that is full, if any is.
func SummaryOfCap(missingLabel, level string) string {
	switch {
	case missingLabel != "":
		return "node(s) lacked the label " + missingLabel
	case level == "":
		return "node(s) were needed for other members of the group"
	case level == "node":
		return "node(s) already held their share of the group"
	default:
		return "node(s) were in a " + level + " that holds its share of the group"
	}
}

// Within words the cap for a reader who is looking at the named domain.
func (c Cap) Within(domain string) string {
	switch {
	case c.MissingLabel != "":
		return fmt.Sprintf("without the label %s, which %s says to survive", c.MissingLabel, c.policy())
	case c.Domain == "":
		return "needed as the only safe place for a member still to come"
	case c.Domain == domain:
		return c.holding()
	default:
		return c.Domain + " " + c.holding()
	}
}

func (c Cap) policy() string {
	if c.Policy == "" {
		return "the default policy"
	}
	return "PlacementPolicy " + c.Policy
}

// holding says what the full domain holds, and what one more member there would mean.
func (c Cap) holding() string {
	held := len(c.Share.Occupants)
	holds := "already holds " + c.Share.String()
	atTheEdgeOfQuorum := c.Needed > 1 && held == c.Share.Size-c.Needed
	switch {
	case !atTheEdgeOfQuorum:
		return holds + ", the most that one " + c.Level + " may"
	case held == 1:
		return holds + ", and a second would lose quorum with that " + c.Level
	default:
		return holds + ", and one more would lose quorum with that " + c.Level
	}
}

// Caps is a member that has room only on nodes that the survival rule refuses.
type Caps struct {
	// Caps has one entry for each full domain, and at most one of each other kind.
	Caps []Cap
	// Room, if it names a place, is given as the remedy. Leave it out where an [Advice] follows.
	Room Room
}

// Reason implements Refusal.
func (Caps) Reason() Reason { return ReasonCaps }

// Words implements Refusal.
func (r Caps) Words() Words {
	var facts []string
	for _, c := range r.Caps {
		if c.Domain != "" {
			facts = append(facts, c.Domain+" "+c.holding())
		}
	}
	if slices.ContainsFunc(r.Caps, func(c Cap) bool { return c.Domain == "" && c.MissingLabel == "" }) {
		facts = append(facts, "other nodes are the only safe places for members still to come")
	}
	for _, c := range r.Caps {
		if c.MissingLabel != "" {
			facts = append(facts, fmt.Sprintf("%s says to survive %s, and refuses nodes without that label", c.policy(), c.MissingLabel))
		}
	}
	if r.Room.Where == Anywhere {
		return fact(strings.Join(facts, "; "))
	}
	return factAndFix(strings.Join(facts, "; "), r.Room.String())
}
