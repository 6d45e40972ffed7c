package survival

import (
	"sort"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	noLevel  = -1
	noMember = -1
)

// limit is the cap of one level.
type limit struct {
	// most is the most members in one domain, or 0 for no limit.
	most int
	// knownOnly keeps the members still to place out of unknown domains, so that those never make the cap meetable.
	knownOnly bool
}

type caps [topology.MaxLevels]limit

// capSearch fixes the caps of one group, level by level.
type capSearch struct {
	*Rule
	group, size int
	orbits      *orbits
	fixed       caps
	// unplaceable counts the members that have no place under the caps that are never relaxed. A cap is meetable if it
	// adds none.
	unplaceable cost
	// fullest and inUnknown describe, by level, the members that are certain to be somewhere.
	fullest   [topology.MaxLevels]int
	inUnknown [topology.MaxLevels]bool
}

func (r *Rule) fixCaps(group int, orbits *orbits) caps {
	s := &capSearch{Rule: r, group: group, size: r.Size(group), orbits: orbits}
	for d, members := range r.occupants(group, noMember) {
		s.fullest[d.Level] = max(s.fullest[d.Level], len(members))
		s.inUnknown[d.Level] = s.inUnknown[d.Level] || d.Unknown
	}
	s.unplaceable = s.shortfall(s.orbits, s.group, s.fixed)
	if r.quorums[group] == berth.QuorumSharded {
		if level := r.spreadLevel(); level != noLevel {
			s.fixSmallest(level)
		}
		return s.fixed
	}

	s.fixStrict()
	for level := range r.strict {
		if r.carried(level) && s.meetable(level, s.targetCap(s.size)) {
			s.fixed[level] = limit{most: s.targetCap(s.size), knownOnly: true}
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
func (s *capSearch) targetCap(size int) int { return max(min((size-1)/2, s.spare(s.group, size)), 1) }

// fixStrict fixes the target cap, meetable or not, at the levels that the policy says to survive.
func (s *capSearch) fixStrict() {
	for level := s.strict; level < len(s.tree.Levels); level++ {
		if !s.carried(level) {
			continue
		}
		s.fixed[level].most = s.targetCap(s.size)
		if s.size%2 == 0 && (s.fullest[level] > s.targetCap(s.size) || s.shortfall(s.orbits, s.group, s.fixed) != s.unplaceable) {
			// Four members on three zones are on their way from three to five.
			s.fixed[level].most = s.targetCap(s.size + 1)
		}
		s.unplaceable = s.shortfall(s.orbits, s.group, s.fixed)
	}
}

// fixSmallest gives a level the smallest meetable cap. A cap of the whole group is no cap.
func (s *capSearch) fixSmallest(level int) {
	if most := sort.Search(s.size, func(most int) bool { return most > 0 && s.meetable(level, most) }); most < s.size {
		s.fixed[level] = limit{most: most, knownOnly: true}
	}
}

func (s *capSearch) meetable(level, most int) bool {
	if s.fullest[level] > most || s.inUnknown[level] && most*len(s.known[level]) < s.size {
		return false
	}
	trial := s.fixed
	trial[level] = limit{most: most, knownOnly: true}
	return s.shortfall(s.orbits, s.group, trial) == s.unplaceable
}

// shortfall counts the members of a group that have no place under the given caps.
func (r *Rule) shortfall(o *orbits, group int, c caps) cost {
	f := r.newFlow(o, group, c, r.demands(group, noMember))
	f.countOnly = true
	return f.solve()
}
