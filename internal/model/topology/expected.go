package topology

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// An expected node does not exist, but may come: an autoscaler could add it, or it has only just been deleted. It has a
// number and a place in the trees, so that caps can count on it. No look-up by name, label or pod finds it.

// Expecting returns a fleet that has further, expected nodes. The nodes that exist keep their numbers, so their sets hold
// for both fleets.
func (f *Fleet) Expecting(expected []*v1.Node) *Fleet {
	wider := newFleet(f.nodes, f.index, f.taints)
	wider.expected = slices.Clone(expected)
	return wider
}

// Existing returns the number of nodes that exist. The expected ones are numbered from there on.
func (f *Fleet) Existing() int { return len(f.nodes) }

// Exists reports whether a node is not merely expected.
func (f *Fleet) Exists(node int) bool { return node < len(f.nodes) }

// Intern returns the same pointer for equal sets, so that what a tree remembers of a set is found again.
func (f *Fleet) Intern(set *NodeSet) *NodeSet {
	if set.Len() < 2 {
		return set
	}
	return f.cached(fmt.Sprintf("%d%x", set.offset, set.words), func() *NodeSet { return set })
}
