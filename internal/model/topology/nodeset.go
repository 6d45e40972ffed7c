package topology

import (
	"iter"
	"math/bits"
	"slices"
)

// NodeSet is an immutable set of the nodes of one Fleet. The nil set is empty.
type NodeSet struct {
	// words holds one bit a node, from node 64*offset on, with no zero word at either end. So the set of a local
	// volume takes one word however large the fleet is.
	words  []uint64
	offset int
	count  int
}

// SetOf returns the set of the given node numbers. An empty set is always nil.
func SetOf(nodes ...int) *NodeSet {
	if len(nodes) == 0 {
		return nil
	}
	s := &NodeSet{offset: slices.Min(nodes) / 64}
	s.words = make([]uint64, slices.Max(nodes)/64-s.offset+1)
	for _, node := range nodes {
		s.words[node/64-s.offset] |= 1 << (node % 64)
	}
	for _, word := range s.words {
		s.count += bits.OnesCount64(word)
	}
	return s
}

// Len returns the number of nodes in the set.
func (s *NodeSet) Len() int {
	if s == nil {
		return 0
	}
	return s.count
}

// Has reports whether the node is in the set.
func (s *NodeSet) Has(node int) bool {
	if s == nil || node < 0 {
		return false
	}
	word := node/64 - s.offset
	return word >= 0 && word < len(s.words) && s.words[word]&(1<<(node%64)) != 0
}

// First returns the lowest node number, or -1 if the set is empty.
func (s *NodeSet) First() int {
	if s == nil {
		return -1
	}
	return s.offset*64 + bits.TrailingZeros64(s.words[0])
}

// All yields the nodes in ascending order.
func (s *NodeSet) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		if s == nil {
			return
		}
		for i, word := range s.words {
			// Each turn clears the lowest bit that is set.
			for ; word != 0; word &= word - 1 {
				if !yield((s.offset+i)*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// Equal reports whether both sets hold the same nodes.
func (s *NodeSet) Equal(other *NodeSet) bool {
	if s == other || s == nil || other == nil {
		return s == other
	}
	return s.offset == other.offset && slices.Equal(s.words, other.words)
}

// Where returns the nodes of the set for which keep is true. If that is all of them it returns the set itself, so that what
// is remembered of the set is still found.
func (s *NodeSet) Where(keep func(node int) bool) *NodeSet {
	kept := make([]int, 0, s.Len())
	for node := range s.All() {
		if keep(node) {
			kept = append(kept, node)
		}
	}
	if len(kept) == s.Len() {
		return s
	}
	return SetOf(kept...)
}

// Union returns the nodes that are in either set.
func (s *NodeSet) Union(other *NodeSet) *NodeSet {
	if other.Len() == 0 {
		return s
	}
	return SetOf(slices.AppendSeq(slices.Collect(s.All()), other.All())...)
}

// Intersect returns the nodes that are in both sets.
func (s *NodeSet) Intersect(other *NodeSet) *NodeSet {
	if other.Len() < s.Len() {
		return other.Where(s.Has)
	}
	return s.Where(other.Has)
}
