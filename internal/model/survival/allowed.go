package survival

import (
	"iter"

	"berth.dev/berth/internal/model/topology"
)

// Nodes returns the nodes that the member could use if there were no caps.
func (k *Ranking) Nodes() *topology.NodeSet { return k.nodes }

// Allows reports whether the member may take the node.
func (k *Ranking) Allows(node int) bool {
	switch {
	case !k.nodes.Has(node):
		return false
	case k.preferred:
		// No level is strict, unless the problem is OnlyStrict.
		leaf := k.tree.Leaf(node)
		return !lacksStrictLabel(leaf, k.strict) && k.full(leaf, k.strict) == nil
	case k.pinned:
		// Only the caps that are never relaxed bind it, and only at the levels that its volumes leave open.
		firstBinding := max(k.strict, k.anchor.Level+1)
		return k.full(k.tree.Leaf(node), firstBinding) == nil
	}
	return k.meetable[k.orbits.of(k.tree.Leaf(node))]
}

// Allowed yields each node that the member may take, with its rank. Lower is better. It does not enter a domain in which
// there is none.
func (k *Ranking) Allowed() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		w := &walk{Ranking: k, yield: yield, open: make([]bool, len(k.orbits.list))}
		for _, leaf := range k.orbits.leaves {
			if k.meetable[leaf] || k.mayBreakCaps() {
				w.openPathTo(leaf)
			}
		}
		w.visit(k.tree.Root(), rootOrbit, rootOrbit, 0)
	}
}

// walk unfolds a Ranking: it goes down the real tree, and keeps track of the orbit that stands for each domain.
type walk struct {
	*Ranking
	yield func(int, uint64) bool
	// open marks the orbits that have an allowed leaf in them.
	open []bool
}

func (w *walk) openPathTo(leaf int) {
	for o := leaf; o != noOrbit; o = w.orbits.list[o].parent {
		w.open[o] = true
	}
}

// visit yields the allowed nodes inside a domain, and reports whether to go on. It is given the domain's orbit in the
// ranking's folding and in that of the prefixes, and the penalty for the block mates in it and around it.
func (w *walk) visit(parent *topology.Domain, parentOrbit, parentRoomOrbit int, parentPenalty uint64) bool {
	for _, d := range parent.Children {
		orbit := w.orbits.child(parentOrbit, d)
		if orbit == noOrbit || !w.open[orbit] {
			continue
		}
		roomOrbit := w.prefixes.child(parentRoomOrbit, d)
		if !d.IsLeaf() {
			if !w.visit(d, orbit, roomOrbit, parentPenalty|w.prefixes.mates[d]) {
				return false
			}
			continue
		}

		rank := w.orbitRanks[orbit]<<prefixBits | parentPenalty | w.prefixes.roomPenalty(roomOrbit)
		// Nearly all leaves are untouched, and so hold no member. The test saves each a look-up in the map.
		if w.prefixes.hasRetained || w.orbits.asTouched(d) != nil {
			rank |= w.prefixes.mates[d]
		}
		for _, node := range d.Nodes {
			// An open orbit settles it for all but a member that may break the caps.
			allowed := w.nodes.Has(node) && (!w.mayBreakCaps() || w.Allows(node))
			if allowed && !w.yield(node, rank) {
				return false
			}
		}
	}
	return true
}

// Exclusion is why a member may not take one of its nodes. If no field is set, the node is needed, directly or by its
// domain, for a member that has fewer places to go.
type Exclusion struct {
	// Missing is the label that the policy says to survive, if the node lacks it.
	Missing string
	// Full is the widest domain around the node that already holds as many members as it may.
	Full *topology.Domain
	// Group is the group that Full is full of, and Occupants are those members.
	Group     int
	Occupants []int
}

// Why explains a node for which Allows is false.
func (k *Ranking) Why(node int) Exclusion {
	leaf := k.tree.Leaf(node)
	if !k.pinned && lacksStrictLabel(leaf, k.strict) {
		return Exclusion{Missing: k.tree.Levels[k.strict]}
	}
	// The cap of a domain that the member cannot leave anyway, such as the only region, tells nothing.
	firstBinding := min(k.tree.Reach(k.Whole().nodes).Anchor.Level+1, leaf.Level, k.strict)
	if k.pinned {
		firstBinding = k.strict
	}
	if refusal := k.full(leaf, firstBinding); refusal != nil {
		return *refusal
	}
	return Exclusion{}
}

// full finds the widest domain around a leaf, from the given level on, that is at its cap.
func (k *Ranking) full(leaf *topology.Domain, from int) *Exclusion {
	for level := from; level <= leaf.Level; level++ {
		d := leaf.At(level)
		for i := range k.groups {
			view := &k.groups[i]
			if occupants := view.occupants[d]; view.caps[level].full(len(occupants)) {
				return &Exclusion{Full: d, Group: view.group, Occupants: occupants}
			}
		}
	}
	return nil
}
