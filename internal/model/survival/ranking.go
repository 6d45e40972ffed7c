package survival

import (
	"iter"
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// Ranking says which nodes one member may take, and how good each is. It is immutable.
type Ranking struct {
	tree   *topology.Tree
	nodes  *topology.NodeSet
	orbits *orbits
	// By orbit: whether it keeps the caps meetable, and its place by levels survived and diversity.
	meetable []bool
	standing []uint64
	prefixes prefixes

	// What a refusal is explained by, and what binds a member that caps do not.
	groups            []groupView
	strict            int
	pinned, preferred bool
	anchor            *topology.Domain
}

// groupView is one of the member's groups, without the member.
type groupView struct {
	group     int
	caps      caps
	occupants map[*topology.Domain][]int
}

// Rank judges the nodes for a member that is still to place.
func (r *Rule) Rank(subject int) *Ranking {
	m := &r.members[subject]
	k := &Ranking{
		tree: r.tree, nodes: m.Nodes, orbits: r.fold(),
		strict: r.strict, pinned: m.Pinned, preferred: r.preferred, anchor: m.anchor(),
	}
	var capped, free [][]outlook
	for group := range r.quorums {
		if !m.Groups.Has(group) {
			continue
		}
		k.groups = append(k.groups, groupView{group, r.caps[group], r.occupants(group, subject)})
		others := r.demands(group, subject)
		capped = append(capped, r.outlooks(k.orbits, group, r.caps[group], subject, others))
		if k.pinned || k.preferred {
			free = append(free, r.outlooks(k.orbits, group, caps{}, subject, others))
		}
	}
	k.meetable = r.meetableOrbits(k.orbits, subject, capped)

	keys := make([][]int32, len(k.orbits.list))
	for _, leaf := range k.orbits.leaves {
		keys[leaf] = r.sortKey(k, leaf, capped, free)
	}
	k.standing = denseRanks(keys)
	k.prefixes = r.prefixes(subject, k.groups[0].group)
	return k
}

// meetableOrbits marks the leaves that keep the caps of every overlapping group meetable. If none does, the groups'
// caps contradict each other, and those of the member's first group decide.
func (r *Rule) meetableOrbits(o *orbits, subject int, capped [][]outlook) []bool {
	meetable := make([]bool, len(o.list))
	for _, leaf := range o.leaves {
		meetable[leaf] = !slices.ContainsFunc(capped, func(group []outlook) bool { return !group[leaf].allowed }) &&
			r.leavesAllMeetable(subject, &o.list[leaf])
	}
	if !slices.Contains(meetable, true) {
		for _, leaf := range o.leaves {
			meetable[leaf] = capped[0][leaf].allowed
		}
	}
	return meetable
}

// sortKey orders leaves by the levels survived, and then by the diversity of the best complete layout. Leaves that keep
// the caps all survive the same levels, unless that rests on an unknown domain.
func (r *Rule) sortKey(k *Ranking, leaf int, capped, free [][]outlook) []int32 {
	key, outlooks := []int32{0}, capped
	if !k.meetable[leaf] {
		key, outlooks = []int32{1}, free
	}
	for i, view := range k.groups {
		size := r.Size(view.group)
		var lost int32 // One bit a level, the widest highest.
		for d := k.orbits.list[leaf].Domain; d.Level >= 0; d = d.Parent {
			most := view.caps[d.Level].most
			unproven := d.Unknown && most <= r.spare(view.group, size)
			if most > 0 && (unproven || len(view.occupants[d]) >= most) {
				lost |= 1 << (topology.MaxLevels - d.Level)
			}
		}
		if k.meetable[leaf] && !capped[i][leaf].allowed {
			lost |= 1 << (topology.MaxLevels + 1)
		}
		key = append(key, lost)
	}
	for _, group := range outlooks {
		key = append(key, group[leaf].cost[:]...)
	}
	return key
}

// denseRanks numbers keys from 0 in ascending order. Equal keys get equal numbers.
func denseRanks(keys [][]int32) []uint64 {
	sorted := slices.CompactFunc(slices.SortedFunc(slices.Values(keys), slices.Compare), slices.Equal)
	ranks := make([]uint64, len(keys))
	for i, key := range keys {
		rank, _ := slices.BinarySearchFunc(sorted, key, slices.Compare)
		ranks[i] = uint64(rank)
	}
	return ranks
}

// Nodes returns the nodes that the member could use if there were no caps.
func (k *Ranking) Nodes() *topology.NodeSet { return k.nodes }

// Allows reports whether the member may take the node.
func (k *Ranking) Allows(node int) bool {
	switch {
	case !k.nodes.Has(node):
		return false
	case k.preferred:
		return true
	case k.pinned:
		// The levels that its volumes decide are not open to any cap.
		return k.full(k.tree.Leaf(node), max(k.strict, k.anchor.Level+1)) == nil
	}
	return k.meetable[k.orbits.of(k.tree.Leaf(node))]
}

// Allowed yields each node that the member may take, with its rank. Lower is better. It does not enter a domain in which
// there is none.
func (k *Ranking) Allowed() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		w := &walk{Ranking: k, yield: yield, open: make([]bool, len(k.orbits.list))}
		for _, leaf := range k.orbits.leaves {
			for o := leaf; o != noOrbit && (k.meetable[leaf] || k.pinned || k.preferred); o = k.orbits.list[o].parent {
				w.open[o] = true
			}
		}
		w.visit(k.tree.Domains[0], 0, 0, 0)
	}
}

type walk struct {
	*Ranking
	yield func(int, uint64) bool
	open  []bool
}

// visit walks the children of a domain, given its orbit in both foldings and its penalty.
func (w *walk) visit(parent *topology.Domain, orbit, roomOrbit int, penalty uint64) bool {
	for _, d := range parent.Children {
		o := w.orbits.child(orbit, d)
		if o == noOrbit || !w.open[o] {
			continue
		}
		room, penalty := w.prefixes.child(roomOrbit, d), penalty
		if len(d.Children) > 0 || w.orbits.touchOf(d) != nil {
			penalty |= w.prefixes.mates[d]
		}
		if len(d.Children) > 0 {
			if !w.visit(d, o, room, penalty) {
				return false
			}
			continue
		}
		rank := w.standing[o]<<prefixBits | penalty | w.prefixes.roomPenalty(room)
		for _, node := range d.Nodes {
			if w.nodes.Has(node) && (!w.pinned || w.Allows(node)) && !w.yield(node, rank) {
				return false
			}
		}
	}
	return true
}

// Refusal is why a member may not take one of its nodes. If no field is set, the node is needed, directly or by its
// domain, for a member that has fewer places to go.
type Refusal struct {
	// Missing is the label that the policy says to survive, if the node lacks it.
	Missing string
	// Full is the widest domain around the node that already holds as many members as it may.
	Full *topology.Domain
	// Group is the group that Full is full of, and Occupants are those members.
	Group     int
	Occupants []int
}

// Why explains a node for which Allows is false.
func (k *Ranking) Why(node int) Refusal {
	leaf, from := k.tree.Leaf(node), 0
	if k.pinned {
		from = k.strict
	} else if k.strict < len(k.tree.Levels) && leaf.At(k.strict).Value == "" {
		return Refusal{Missing: k.tree.Levels[k.strict]}
	}
	if refusal := k.full(leaf, from); refusal != nil {
		return *refusal
	}
	return Refusal{}
}

// full finds the widest domain around a leaf, from the given level on, that is at its cap.
func (k *Ranking) full(leaf *topology.Domain, from int) *Refusal {
	for level := from; level <= leaf.Level; level++ {
		d := leaf.At(level)
		for _, view := range k.groups {
			if most := view.caps[level].most; most > 0 && len(view.occupants[d]) >= most {
				return &Refusal{Full: d, Group: view.group, Occupants: view.occupants[d]}
			}
		}
	}
	return nil
}
