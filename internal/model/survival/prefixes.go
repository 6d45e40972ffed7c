package survival

import (
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// A group shrinks from its highest ordinal, so every prefix of its ordinals should be balanced too. Five members in the
// zones a, a, b, b, c are as even as five can be, but scaled down to three they are 2/1/0. In a, b, c, a, b they are even
// at every size.
//
// That holds, whatever order the pods arrive in, if each block of k consecutive ordinals is spread over the k domains of
// a level. With three zones the blocks are 0-2, 3-5 and so on. So a member avoids its block mates: the others of its block.
// At a narrower level a block is as long as it takes to go once round that level: with two racks to a zone, it is six.
//
// The ordinals that a scale-down has removed are block mates too while their volumes remain, since the group may grow again.
//
// This only breaks ties between leaves that are equally good for the whole group.

// The penalty of a leaf is packed into the low bits of its rank, so that comparing two ranks compares these in turn:
//
//	mateBits     its block mates at the spread level, which is the widest with several domains
//	roomBits     how well the full blocks can still be completed
//	narrowBits   its block mates at each narrower level, widest first, with mateBits for each
const (
	mateBits   = 4
	roomBits   = 12
	narrowBits = mateBits * (topology.MaxLevels - 1)
	prefixBits = mateBits + roomBits + narrowBits

	maxMates = 1<<mateBits - 1
	maxRoom  = 1<<roomBits - 1
)

// prefixes has one member's penalties. The zero value has none.
type prefixes struct {
	// mates is the penalty, shifted into its place, of each domain that has any.
	mates map[*topology.Domain]uint64
	// hasRetained is true if some of those domains may hold no member.
	hasRetained bool
	// room, if set, ranks each of orbits. Those are a folding of their own, which keeps the spread level's domains apart.
	room   []uint64
	orbits *orbits
}

// child is orbits.child for the folding that room is by.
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
	return min(p.room[orbit], maxRoom) << narrowBits
}

// prefixes works out the penalties of a member in one of its groups.
func (r *Rule) prefixes(subject, group int) prefixes {
	spread := r.spreadLevel()
	if spread == noLevel || r.copied.Has(group) {
		return prefixes{}
	}
	ordered := r.byOrdinal(group)
	position := slices.Index(ordered, subject)
	p := prefixes{
		mates:       r.matePenalties(r.anchorsByPosition(ordered, group), position, spread),
		hasRetained: len(r.retained) > 0,
	}

	// Full blocks take one place in every domain, so they cannot get in each other's way. A last, shorter block can: if
	// zone c has one node, member 3 must leave it to block 0-2, even when it arrives first.
	domains := r.known[spread]
	inShortBlock := position/len(domains) == len(ordered)/len(domains)
	if !inShortBlock {
		return p
	}
	demands, confined := r.completingBlocks(ordered, subject, domains)
	if !confined {
		return p
	}
	p.orbits = r.fold(domains...)
	p.room = rankOutlooks(r.outlooks(p.orbits, group, r.caps[group], subject, demands))
	return p
}

// rankOutlooks numbers the allowed outlooks by their cost, and gives all others the last place.
func rankOutlooks(outlooks []outlook) []uint64 {
	keys := make([][]int32, len(outlooks))
	for i := range outlooks {
		if outlooks[i].allowed {
			keys[i] = append([]int32{keepsCaps}, outlooks[i].cost[:]...)
		} else {
			keys[i] = []int32{breaksCaps}
		}
	}
	return denseRanks(keys)
}

// byOrdinal lists a group's members, with noMember for each vacancy. Without those, later members would move up into a
// lost member's block, and could fill the domain that its replacement needs.
func (r *Rule) byOrdinal(group int) []int {
	var ordered []int
	for i, m := range r.members {
		if !m.Groups.Has(group) {
			continue
		}
		for range m.Vacancies[group] {
			ordered = append(ordered, noMember)
		}
		ordered = append(ordered, i)
	}
	return ordered
}

// placeInOrder is a position in the order of a group's ordinals, and the narrowest domain that it is certain to be in.
type placeInOrder struct {
	position int
	anchor   *topology.Domain
}

// anchorsByPosition lists the members and the retained ordinals of a group that are certain to be somewhere.
func (r *Rule) anchorsByPosition(ordered []int, group int) []placeInOrder {
	places := make([]placeInOrder, 0, len(ordered)+len(r.retained))
	for position, member := range ordered {
		if member != noMember && r.members[member].anchor() != nil {
			places = append(places, placeInOrder{position: position, anchor: r.members[member].anchor()})
		}
	}
	for _, retained := range r.retained {
		if retained.Groups.Has(group) {
			places = append(places, placeInOrder{position: len(ordered) + retained.Gap, anchor: retained.In})
		}
	}
	return places
}

// matePenalties returns the penalty of each domain that holds block mates of the member at the given position.
func (r *Rule) matePenalties(places []placeInOrder, position, spread int) map[*topology.Domain]uint64 {
	penalties := r.countMates(places, position, spread)
	for d, mates := range penalties {
		shift := narrowBits - mateBits*(d.Level-spread)
		if d.Level == spread {
			shift += roomBits
		}
		penalties[d] = min(mates, maxMates) << shift
	}
	return penalties
}

// countMates counts, for each domain, its occupants that are in the same block as the member at the given position.
func (r *Rule) countMates(places []placeInOrder, position, spread int) map[*topology.Domain]uint64 {
	mates := map[*topology.Domain]uint64{}
	for _, other := range places {
		if other.position == position {
			continue
		}
		blockLength := len(r.known[spread])
		for level := spread; level <= other.anchor.Level; level++ {
			d := other.anchor.At(level)
			if level > spread {
				blockLength *= max(r.survey.width(d.Parent), 1)
			}
			if other.position/blockLength == position/blockLength {
				mates[d]++
			}
		}
	}
	return mates
}

// completingBlocks returns the demands of the members other than the subject. Each member of a full block is confined to
// one of the domains that its block still lacks. It reports whether it confined any.
func (r *Rule) completingBlocks(ordered []int, subject int, domains []*topology.Domain) (demands []demand, confined bool) {
	for block := range slices.Chunk(ordered, len(domains)) {
		var lacking []*topology.Domain
		if len(block) == len(domains) {
			lacking = r.domainsWithout(block, domains)
		}
		for _, member := range block {
			if member == noMember || member == subject || r.members[member].At != nil {
				continue
			}
			d := r.members[member].demand()
			if i := slices.IndexFunc(lacking, d.reach.Has); i >= 0 {
				d.within = lacking[i]
				lacking = slices.Delete(lacking, i, i+1)
				confined = true
			}
			demands = addDemand(demands, d)
		}
	}
	return demands, confined
}

// domainsWithout returns those of the domains in which no member of a block is certain to be.
func (r *Rule) domainsWithout(block []int, domains []*topology.Domain) []*topology.Domain {
	occupied := func(d *topology.Domain) bool {
		return slices.ContainsFunc(block, func(member int) bool {
			return member != noMember && d.Contains(r.members[member].anchor())
		})
	}
	return slices.DeleteFunc(slices.Clone(domains), occupied)
}
