package survival

import (
	"iter"
	"math/bits"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// MaxGroups is the most groups that one problem may have.
const MaxGroups = 64

// Groups is a set of indexes into [Problem.Groups].
type Groups uint64

// Has reports whether the group is in the set.
func (s Groups) Has(group int) bool { return s&(1<<group) != 0 }

// Len returns the number of groups in the set.
func (s Groups) Len() int { return bits.OnesCount64(uint64(s)) }

// All yields the groups in order.
func (s Groups) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for left := s; left != 0; left &^= left.first() {
			if !yield(bits.TrailingZeros64(uint64(left))) {
				return
			}
		}
	}
}

// first returns the set of only the lowest group.
func (s Groups) first() Groups { return s & -s }

// several reports whether the set has more than one group.
func (s Groups) several() bool { return s != s.first() }

// Member is one member of a Problem.
type Member struct {
	// Groups are the groups that it belongs to.
	Groups Groups
	// At is the leaf domain of its pod, or nil if it is still to place.
	At *topology.Domain
	// Nodes are where a member that is still to place may go.
	Nodes *topology.NodeSet
	// Pinned is true if it has data, and Nodes are where that data can be reached.
	Pinned bool
	// Vacancies counts, by group, the ordinals right before its own whose members are lost, and so are not in the Problem.
	// Their replacements will have those ordinals again.
	Vacancies map[int]int
	// Copy numbers the copy that it is a part of, in the groups of [Problem.Copied].
	Copy int
}

// Retained is an ordinal beyond the last member's whose volumes remain. It is no member, and only breaks ties.
type Retained struct {
	Groups Groups
	// Gap counts the ordinals between the last member's and its own.
	Gap int
	// In is the narrowest domain that it would be certain to be in.
	In *topology.Domain
}

// Problem is a group, or several that overlap, on a tree of domains.
type Problem struct {
	Tree *topology.Tree
	// Groups gives the quorum of each group. Where not all can keep their caps, the earlier one does.
	Groups []berth.Quorum
	// Uncapped are the groups that are only spread as evenly as the others allow, as is a set of shards.
	Uncapped Groups
	// Copied are the groups in which several members make one copy. See copies.go.
	Copied Groups
	// AtLeast is, by group, how many members it needs where that is more than its quorum says.
	AtLeast map[int]int
	// LeastCaps are, by group and level, the tightest caps that rules unknown to this package leave meetable, or 0.
	LeastCaps map[int][topology.MaxLevels]int
	// Members are in the order of their ordinals, those that do not exist yet included. They give each group's size.
	Members []Member
	// Retained are the ordinals that come back with their data if the groups grow.
	Retained []Retained
	// Survive is the level from which caps are never relaxed, or empty.
	Survive string
	// OnlyStrict turns every cap into a preference, but those that Survive fixes.
	OnlyStrict bool
	// Preferred turns every cap into a preference, and overrides Survive.
	Preferred bool
}
