package problem

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
)

// A member waits for a good place because waiting costs less than a bad one. That is not so while its wait keeps another
// member, which has a copy, from getting a pod. Such a member is held up.

// HeldUp names the members that would come back if only the subject's pod were placed. currentNode gives a node with its status.
func (p *Problem) HeldUp(currentNode func(name string) *v1.Node) []string {
	db := p.Database
	inService := func(node int) bool { return topology.InService(currentNode(p.Fleet.Node(node).Name)) }
	// A pod that waits for the node with its data would go on blocking, wherever the subject went.
	waitsForData := func(m *group.Member) bool { return m != db.Subject && m.Returns() }

	var names []string
	// stuck are the members so far that would get their pods first, and then block in their turn.
	var stuck []*group.Member
	for _, member := range db.Members {
		if !member.Away() {
			continue
		}
		blockers := db.Blockers(member)
		if !slices.Contains(blockers, db.Subject) || slices.ContainsFunc(blockers, waitsForData) {
			continue
		}
		if member.Pin.Pinned() && member.Pin.Nodes.Where(inService).Len() == 0 {
			stuck = append(stuck, member)
			continue
		}
		isBehindStuck := slices.ContainsFunc(stuck, func(first *group.Member) bool { return db.WouldBlock(first, member) })
		// A StatefulSet's later ordinal may be only a claim that a scale-down has retained, which no serving group misses.
		isMissed := db.OneAtATime() || p.lacksQuorum(member)
		if isMissed && !isBehindStuck {
			names = append(names, member.Name)
		}
	}
	return names
}

// lacksQuorum reports whether any of a member's groups has too few members up.
func (p *Problem) lacksQuorum(member *group.Member) bool {
	for g, quorum := range p.Survival.Groups {
		if !member.Groups.Has(g) {
			continue
		}
		up := 0
		for _, other := range p.Members {
			if other.Groups.Has(g) && other.Serving() {
				up++
			}
		}
		if up < p.Database.NeededDuringEvictions(g, quorum, p.Needed(g)) {
			return true
		}
	}
	return false
}

// Yielding returns a copy in which no cap binds but those that the policy's survive fixes.
func (p *Problem) Yielding() *Problem {
	changed := *p
	changed.Survival.OnlyStrict = true
	return &changed
}

// HoldsUp says what the subject's wait costs. names are those of HeldUp.
func HoldsUp(names []string) string {
	return text.List(names, "and") + " cannot get a pod while this one is Pending"
}

// Excess says which cap the subject breaks on a node, or returns "". It is for one that was placed without the caps, in a group
// that may well survive all the same: a primary with standbys outlives the zone of two of its three members.
func (p *Problem) Excess(node int) string {
	capped := p.Survival
	capped.OnlyStrict = false
	if capped.Preferred {
		capped.Preferred = false
		capped.Survive = ""
	}
	ranking := survival.New(capped).Rank(p.Subject)
	why := ranking.Why(node)
	if ranking.Allows(node) || why.Full == nil {
		return ""
	}
	return fmt.Sprintf("Group %s is not spread as it could be: %s already held %s; once another %s can take it, replace %s",
		p.Database.GroupName(why.Group), capped.Tree.Describe(why.Full), p.share(why.Group, why.Occupants),
		p.levelName(why.Full.Level), p.Database.Subject.Name)
}
