package survival

import (
	"slices"
	"testing"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAThousandAlikeNodesFoldIntoOneOrbit(t *testing.T) {
	t.Parallel()
	p := problemOf(berth.QuorumMajority, 3, slices.Repeat([]string{"a", "b", "c"}, 1000)...)
	p.Members[0].At = p.Tree.Leaf(0)
	o := New(p).fold()
	var copies []int
	for _, leaf := range o.leaves {
		copies = append(copies, o.list[leaf].copies)
	}
	// They are the member's node, the others of its zone, and those of the two empty zones.
	if want := []int{1, 999, 2000}; !slices.Equal(copies, want) {
		t.Errorf("the leaves have %v copies, want %v", copies, want)
	}
}
