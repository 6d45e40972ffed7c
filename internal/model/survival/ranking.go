package survival

import (
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// Ranking says which nodes one member may take, and how good each is. It is immutable.
//
// Nodes are compared, in strict order, by:
//
//  1. whether they leave the caps meetable, which only a pinned member or a Preferred policy may ignore;
//  2. the levels that the group survives;
//  3. the diversity of the best complete layout;
//  4. the balance of the group if it shrinks.
//
// The first three are alike for all leaves of an orbit, and are worked out once for each. The fourth depends on which
// members are where, and is added for each node.
type Ranking struct {
	tree   *topology.Tree
	nodes  *topology.NodeSet
	orbits *orbits
	// whole is nil unless Within has made it.
	whole *Ranking
	// meetable says, by orbit, whether the member leaves the caps meetable there.
	meetable []bool
	// even, if set, says by orbit whether a set of shards can still be spread evenly with the member there.
	even []bool
	// orbitRanks has each orbit's place by the first three comparisons, and prefixes has the fourth.
	orbitRanks []uint64
	prefixes   prefixes

	// The rest is copied from the rule, which may change. It explains refusals, and binds a member that caps do not.
	groups    []groupView
	strict    int
	pinned    bool
	preferred bool
	anchor    *topology.Domain
}

// groupView is one of the member's groups, without the member.
type groupView struct {
	group     int
	caps      caps
	spare     int
	occupants map[*topology.Domain][]int
}

// groupOutlooks has the outlooks of each orbit, for each of a member's groups in turn.
type groupOutlooks [][]outlook

// Rank judges the nodes for a member that is still to place.
func (r *Rule) Rank(subject int) *Ranking {
	m := &r.members[subject]
	k := &Ranking{
		tree:      r.tree,
		nodes:     m.Nodes,
		orbits:    r.foldFor(subject),
		strict:    r.strict,
		pinned:    m.Pinned,
		preferred: r.preferred,
		anchor:    m.anchor(),
	}
	// Leaves that break the caps are compared by the layouts that are possible without any.
	var capped, uncapped groupOutlooks
	for group := range m.Groups.All() {
		k.groups = append(k.groups, groupView{
			group:     group,
			caps:      r.caps[group],
			spare:     r.spare(group, r.Size(group)),
			occupants: r.occupants(group, subject),
		})
		capped = append(capped, r.outlooksOf(k.orbits, group, r.caps[group], subject))
		if k.mayBreakCaps() {
			uncapped = append(uncapped, r.outlooksOf(k.orbits, group, caps{}, subject))
		}
	}
	k.meetable = r.meetableOrbits(k, subject, capped)
	k.even = r.evenOrbits(k, subject)

	keys := make([][]int32, len(k.orbits.list))
	for _, leaf := range k.orbits.leaves {
		keys[leaf] = k.sortKey(leaf, capped, uncapped)
	}
	k.orbitRanks = denseRanks(keys)
	k.prefixes = r.prefixes(subject, k.groups[0].group)
	return k
}

func (k *Ranking) mayBreakCaps() bool { return k.pinned || k.preferred }

// allAllow reports whether every group, taken alone, allows a leaf.
func (g groupOutlooks) allAllow(leaf int) bool {
	return !slices.ContainsFunc(g, func(outlooks []outlook) bool { return !outlooks[leaf].allowed })
}

// meetableOrbits marks the leaves that keep the caps of every overlapping group meetable. If none does, the groups'
// caps contradict each other, and those of the member's first group that has any decide.
func (r *Rule) meetableOrbits(k *Ranking, subject int, capped groupOutlooks) []bool {
	o := k.orbits
	meetable := make([]bool, len(o.list))
	for _, leaf := range o.leaves {
		meetable[leaf] = capped.allAllow(leaf) && r.leavesAllMeetable(subject, &o.list[leaf], len(o.leaves))
	}
	if slices.Contains(meetable, true) {
		return meetable
	}
	hasCaps := func(view groupView) bool { return !r.uncapped.Has(view.group) }
	deciding := max(slices.IndexFunc(k.groups, hasCaps), 0)
	for _, leaf := range o.leaves {
		meetable[leaf] = capped[deciding][leaf].allowed
	}
	return meetable
}

// The first entry of a sort key.
const (
	keepsCaps int32 = iota
	breaksCaps
)

// overruled is a loss worse than that of any level. It is for a group whose caps have given way to an earlier group's.
const overruled int32 = 1 << (topology.MaxLevels + 1)

// sortKey returns a list by which leaves are compared from left to right, lowest best: whether the leaf keeps the caps,
// then each group's lost levels, whether a set of shards stays even, and then each group's cost.
func (k *Ranking) sortKey(leaf int, capped, uncapped groupOutlooks) []int32 {
	key := []int32{keepsCaps}
	judgedBy := capped
	if !k.meetable[leaf] {
		key[0] = breaksCaps
		judgedBy = uncapped
	}
	for i := range k.groups {
		lost := k.groups[i].lostLevels(k.orbits.list[leaf].Domain)
		if k.meetable[leaf] && !capped[i][leaf].allowed {
			lost |= overruled
		}
		key = append(key, lost)
	}
	evenness := keepsCaps
	if k.even != nil && !k.even[leaf] {
		evenness = breaksCaps
	}
	key = append(key, evenness)
	for _, outlooks := range judgedBy {
		key = append(key, outlooks[leaf].cost[:]...)
	}
	return key
}

// lostLevels has a bit, the widest highest, for each level whose cap promises less with one more member on a leaf. Leaves
// that keep the caps lose none, unless the promise would then rest on an unknown domain.
func (view *groupView) lostLevels(leaf *topology.Domain) int32 {
	var lost int32
	for d := leaf; !d.IsRoot(); d = d.Parent {
		limit := view.caps[d.Level]
		if limit.most == 0 {
			continue
		}
		survivable := limit.most <= view.spare
		unproven := survivable && d.Unknown
		if unproven || limit.full(len(view.occupants[d])) {
			lost |= 1 << (topology.MaxLevels - d.Level)
		}
	}
	return lost
}

// denseRanks numbers keys from 0 in ascending order. Equal keys get equal numbers: 7, 3, 7, 9 become 1, 0, 1, 2.
func denseRanks(keys [][]int32) []uint64 {
	distinct := slices.SortedFunc(slices.Values(keys), slices.Compare)
	distinct = slices.CompactFunc(distinct, slices.Equal)
	ranks := make([]uint64, len(keys))
	for i, key := range keys {
		rank, _ := slices.BinarySearchFunc(distinct, key, slices.Compare)
		ranks[i] = uint64(rank)
	}
	return ranks
}
