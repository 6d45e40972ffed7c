package storage

import (
	"math"
	"slices"
)

// Where no figure tells how full a pool is, nodes are compared by the two measures here. Each comes in whole steps, so that
// nodes which differ little are left to the other scores.

// wasteStep is the factor by which a volume is larger than one that wastes a step less.
const wasteStep = 1.1

// Waste returns by how many steps pre-made volumes of so many bytes exceed the claims that they would serve.
func Waste(asked, taken int64) int {
	if taken <= asked {
		return 0
	}
	return int(math.Log(float64(taken)/float64(max(asked, 1))) / math.Log(wasteStep))
}

// leastCrowdingStep is the share of the fullest node's bytes below which a difference between nodes is no whole step.
const leastCrowdingStep = 0.1

// Crowding returns, for each node, by how many steps the bytes that are claimed there exceed the least. A step is the size of
// the request, or more if that is small beside what the nodes hold.
func Crowding(claimed []float64, needed int64) []float64 {
	if len(claimed) == 0 {
		return nil
	}
	least := slices.Min(claimed)
	step := max(float64(needed), leastCrowdingStep*slices.Max(claimed), 1)
	steps := make([]float64, len(claimed))
	for i, bytes := range claimed {
		steps[i] = (bytes - least) / step
	}
	return steps
}
