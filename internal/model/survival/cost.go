package survival

import (
	"slices"

	"berth.dev/berth/internal/model/topology"
)

// cost says how bad a layout is. It is compared from left to right, so nothing makes up for an earlier entry.
//
// First come the members that are stranded, which means that they have no place. Then comes, for each level, widest
// first, the sum of the squares of its domains' counts. An even spread has the least such sum: three members cost 9 as
// 3/0/0, 5 as 2/1/0, and 3 as 1/1/1.
type cost [firstLevelCost + topology.MaxLevels]int32

// The entries of a cost.
const (
	strandedPinned = iota
	strandedOthers
	firstLevelCost
)

// strandCost is the cost of leaving one member with no place.
func strandCost(pinned bool) cost {
	if pinned {
		return cost{strandedPinned: 1}
	}
	return cost{strandedOthers: 1}
}

// oneMore returns what a domain that holds n members adds to its level's cost if it takes another: (n+1)² - n².
func oneMore(n int) int { return 2*n + 1 }

func (c *cost) add(other *cost, times int) {
	for i := range c {
		c[i] += other[i] * int32(times)
	}
}

func (c *cost) less(other *cost) bool { return slices.Compare(c[:], other[:]) < 0 }

// strandsMore reports whether c leaves more members, or more important ones, with no place than other does.
func (c *cost) strandsMore(other *cost) bool {
	return slices.Compare(c[:firstLevelCost], other[:firstLevelCost]) > 0
}
