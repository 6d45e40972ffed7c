package survival

import (
	"sort"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// limit is the cap of one level.
type limit struct {
	// most is the most members in one domain, or 0 for no limit.
	most int
	// knownOnly keeps the members still to place out of unknown domains, so that those never make the cap meetable.
	knownOnly bool
}

// full reports whether a domain that holds so many members may take no more.
func (l limit) full(members int) bool { return l.most > 0 && members >= l.most }

// caps are the limits of one group, by level. The zero value limits nothing.
type caps [topology.MaxLevels]limit

// capSearch fixes the caps of one group, level by level.
type capSearch struct {
	rule   *Rule
	orbits *orbits
	group  int
	size   int
	// fixed has the caps so far.
	fixed caps
	// unavoidable counts the members that have no place under the caps that are never relaxed. A cap is meetable if it
	// adds none.
	unavoidable cost
	// fullest and inUnknown describe, by level, the members that are certain to be somewhere: the most in one domain, and
	// whether any is in an unknown one.
	fullest   [topology.MaxLevels]int
	inUnknown [topology.MaxLevels]bool
}

// fixCaps finds a group's caps in three rounds:
//
//  1. The levels that the policy says to survive get the target cap, meetable or not.
//  2. Widest first, each other level gets the target cap if that is meetable together with those already fixed.
//  3. Each remaining level gets the smallest cap that is meetable.
//
// The third round comes last so that a cap that saves nothing cannot cost one that does. Five voters on two zones of three
// nodes have a target of 2. The zones cannot meet it, the nodes can, and then the zones get a cap of 3.
//
// A Sharded group only gets the smallest cap, and only at the widest level with several domains.
func (r *Rule) fixCaps(group int, orbits *orbits) caps {
	if r.uncapped.Has(group) {
		return caps{}
	}
	s := &capSearch{rule: r, orbits: orbits, group: group, size: r.Size(group)}
	for d, members := range r.occupants(group, noMember) {
		s.fullest[d.Level] = max(s.fullest[d.Level], len(members))
		s.inUnknown[d.Level] = s.inUnknown[d.Level] || d.Unknown
	}
	s.unavoidable = s.strandedBy(s.fixed)
	if r.quorums[group] == berth.QuorumSharded {
		if level := r.spreadLevel(); level != noLevel {
			s.fixSmallest(level)
		}
		return s.fixed
	}

	for level := r.strict; level < len(r.tree.Levels); level++ {
		if r.carried(level) {
			s.fixStrict(level)
		}
	}
	target := s.targetCap(s.size)
	for level := range r.strict {
		if r.carried(level) && s.meetable(level, target) {
			s.fixed[level] = limit{most: target, knownOnly: true}
		}
	}
	for level := range r.strict {
		if r.carried(level) && s.fixed[level].most == 0 {
			s.fixSmallest(level)
		}
	}
	return s.fixed
}

// targetCap is the most members that a domain may hold if a majority, and all that the group needs, are to outlive it.
// It is never below 1, or nothing could be placed.
func (s *capSearch) targetCap(size int) int {
	return max(min(Minority(size), s.rule.spare(s.group, size)), 1)
}

// Minority returns the most members that a group can lose and keep a majority, but at least 1.
func Minority(size int) int { return max((size-1)/2, 1) }

// fixStrict gives a level the target cap. An even size that cannot meet that gets the next odd size's: four members on
// three zones are on their way from three to five.
func (s *capSearch) fixStrict(level int) {
	target := s.targetCap(s.size)
	s.fixed[level].most = target
	if s.size%2 == 0 {
		unmeetable := s.fullest[level] > target || s.strandedBy(s.fixed) != s.unavoidable
		if unmeetable {
			s.fixed[level].most = s.targetCap(s.size + 1)
		}
	}
	s.unavoidable = s.strandedBy(s.fixed)
}

// fixSmallest gives a level the smallest meetable cap. A cap of the whole group is no cap.
func (s *capSearch) fixSmallest(level int) {
	// Every cap above a meetable one is meetable too, so a binary search finds the smallest.
	most := sort.Search(s.size, func(most int) bool { return most > 0 && s.meetable(level, most) })
	if most < s.size {
		s.fixed[level] = limit{most: most, knownOnly: true}
	}
}

// meetable reports whether a cap at a level can be kept together with those that are fixed.
func (s *capSearch) meetable(level, most int) bool {
	if s.fullest[level] > most || s.rule.leastCaps[s.group][level] > most {
		return false
	}
	// A member in an unknown domain may really be in any known one, so those must have room for the whole group.
	knownRoom := most * len(s.rule.known[level])
	if s.inUnknown[level] && knownRoom < s.size {
		return false
	}
	trial := s.fixed
	trial[level] = limit{most: most, knownOnly: true}
	return s.strandedBy(trial) == s.unavoidable
}

func (s *capSearch) strandedBy(c caps) cost { return s.rule.stranded(s.orbits, s.group, c) }

// stranded counts the members of a group that have no place under the given caps.
func (r *Rule) stranded(o *orbits, group int, c caps) cost {
	f := r.newFlow(o, group, c, r.demands(group, noMember))
	f.countOnly = true
	return f.solve()
}
