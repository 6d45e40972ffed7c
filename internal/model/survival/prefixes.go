package survival

import (
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// A group shrinks from its highest ordinal, so every prefix of ordinals should be balanced too. That holds, whatever
// order the pods arrive in, if each block of k consecutive ordinals is spread over the k domains of a level.

// The penalty for a leaf is packed from, most important first: its block mates at the widest level with several
// domains, how well the earlier blocks can still be completed, and its block mates at each narrower level.
const (
	mateBits   = 4
	narrowBits = mateBits * (topology.MaxLevels - 1)
	roomBits   = 12
	prefixBits = mateBits + roomBits + narrowBits
)

type prefixes struct {
	// mates is the penalty of each domain that has any.
	mates map[*topology.Domain]uint64
	// room, if set, is the penalty of each of these orbits.
	room   []uint64
	orbits *orbits
}

func (p *prefixes) child(parent int, d *topology.Domain) int {
	if p.room == nil {
		return noOrbit
	}
	return p.orbits.child(parent, d)
}

func (p *prefixes) roomPenalty(orbit int) uint64 {
	if orbit == noOrbit {
		return 0
	}
	return min(p.room[orbit], 1<<roomBits-1) << narrowBits
}

func (r *Rule) prefixes(subject, group int) prefixes {
	spread := r.spreadLevel()
	if spread == noLevel {
		return prefixes{}
	}
	ordered := r.byOrdinal(group)
	position := slices.Index(ordered, subject)
	p := prefixes{mates: r.blockMates(ordered, position, spread)}

	// Full blocks take one place in every domain, so they cannot get in each other's way. A last, shorter block can: it
	// must leave a small zone to them.
	width := len(r.known[spread])
	if position/width != len(ordered)/width {
		return p
	}
	if demands, confined := r.completingBlocks(ordered, position, r.known[spread]); confined {
		p.orbits = r.fold(r.known[spread]...)
		keys := make([][]int32, len(p.orbits.list))
		for i, ol := range r.outlooks(p.orbits, group, r.caps[group], subject, demands) {
			keys[i] = []int32{1}
			if ol.allowed {
				keys[i] = append([]int32{0}, ol.cost[:]...)
			}
		}
		p.room = denseRanks(keys)
	}
	return p
}

// byOrdinal lists a group's members, with noMember for each vacancy. Without those, later members would move up into a
// lost member's block, and could fill the domain that its replacement needs.
func (r *Rule) byOrdinal(group int) []int {
	var ordered []int
	for i, m := range r.members {
		if !m.Groups.Has(group) {
			continue
		}
		for range m.Vacancies {
			ordered = append(ordered, noMember)
		}
		ordered = append(ordered, i)
	}
	return ordered
}

// blockMates counts, for each domain, its occupants that are in the same block as the member at the given position.
// A domain's blocks are as long as it takes to go once round its level.
func (r *Rule) blockMates(ordered []int, position, spread int) map[*topology.Domain]uint64 {
	width := func(parent *topology.Domain) int {
		if parent.Level+1 == spread {
			return len(r.known[spread])
		}
		children := 0
		for _, kind := range r.survey.children[parent] {
			children += kind.count
		}
		return max(children, 1)
	}
	counts := map[*topology.Domain]uint64{}
	for other, member := range ordered {
		if member == noMember || other == position {
			continue
		}
		at := r.members[member].anchor()
		if at == nil {
			continue
		}
		for level, block := spread, 1; level <= at.Level; level++ {
			d := at.At(level)
			if block *= width(d.Parent); other/block == position/block {
				counts[d]++
			}
		}
	}
	for d, count := range counts {
		shift := narrowBits - mateBits*(d.Level-spread)
		if d.Level == spread {
			shift += roomBits
		}
		counts[d] = min(count, 1<<mateBits-1) << shift
	}
	return counts
}

// completingBlocks returns the demands of the other members, with those of full blocks confined to the domains that
// their block still lacks. It reports whether it confined any.
func (r *Rule) completingBlocks(ordered []int, position int, domains []*topology.Domain) (demands []demand, confined bool) {
	for block := range slices.Chunk(ordered, len(domains)) {
		full := len(block) == len(domains)
		block = slices.DeleteFunc(slices.Clone(block), func(member int) bool { return member == noMember })
		var lacking []*topology.Domain
		if full {
			lacking = slices.DeleteFunc(slices.Clone(domains), func(d *topology.Domain) bool {
				return slices.ContainsFunc(block, func(member int) bool { return d.Contains(r.members[member].anchor()) })
			})
		}
		for _, member := range block {
			m := &r.members[member]
			if m.At != nil || member == ordered[position] {
				continue
			}
			d := m.demand()
			if i := slices.IndexFunc(lacking, m.reach.Has); i >= 0 {
				d.within, confined = lacking[i], true
				lacking = slices.Delete(lacking, i, i+1)
			}
			demands = addDemand(demands, d)
		}
	}
	return demands, confined
}
