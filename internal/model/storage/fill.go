package storage

import "math"

// The weights of Penalties. Greater ones even out the disks at the expense of CPU and memory.
const (
	unevennessWeight = 60
	scarcityWeight   = 20
	// smallShare is the share of a pool below which a request's size stops weakening the pull towards emptier pools.
	smallShare = 0.1
)

// Fill is the fraction of a pool that is taken, and the fraction that a request adds.
type Fill struct{ Taken, Added float64 }

// Fills has one request's fill of a pool on one node, by class.
type Fills map[string]Fill

// FillOf returns the fill of a pool for a request that needs so many bytes. capacity is the pool's published figure,
// free is what is left of that for the request, and provisioned is the size of the volumes at its site.
//
// A driver publishes only what is free, so the pool's size is taken to be capacity plus provisioned. This is good enough
// to compare nodes. Whether a claim fits never rests on it.
func FillOf(capacity, free, needed int64, provisioned float64) Fill {
	size := max(float64(capacity), 1) + provisioned
	return Fill{
		Taken: 1 - float64(free)/size,
		Added: float64(needed) / size,
	}
}

// Penalties compares the fills of one request on several nodes, in points of a score. The best node has 0.
//
// In each class, a node pays for what the request adds to the variance of the pools' fills, and for the share that it
// takes of the space that is left.
func Penalties(nodes []Fills) []float64 {
	means := meanFills(nodes)
	penalties := make([]float64, len(nodes))
	least := math.Inf(1)
	for i, fills := range nodes {
		for class, fill := range fills {
			penalties[i] += fill.penalty(means[class])
		}
		least = min(least, penalties[i])
	}
	for i := range penalties {
		penalties[i] -= least
	}
	return penalties
}

// meanFills averages each class's fills over the nodes that have one.
func meanFills(nodes []Fills) Fills {
	means := Fills{}
	counts := map[string]float64{}
	for _, fills := range nodes {
		for class, fill := range fills {
			sum := means[class]
			means[class] = Fill{Taken: sum.Taken + fill.Taken, Added: sum.Added + fill.Added}
			counts[class]++
		}
	}
	for class, sum := range means {
		means[class] = Fill{Taken: sum.Taken / counts[class], Added: sum.Added / counts[class]}
	}
	return means
}

// penalty is what a request pays for one pool, given the mean over the pools that it could use.
func (f Fill) penalty(mean Fill) float64 {
	if f.Added <= 0 {
		return 0
	}
	variance := f.variance(mean.Taken)
	// Without this factor a tiny claim would hardly tell a full pool from an empty one.
	variance *= max(1, smallShare/mean.Added)
	left := max(1-f.Taken, f.Added)
	return unevennessWeight*variance + scarcityWeight*f.Added/left
}

// variance returns what the request adds to the variance of fills with a mean. A pool that is d above the mean adds d² before
// the request, and (d+Added)² after it.
func (f Fill) variance(mean float64) float64 {
	aboveMean := f.Taken - mean
	return f.Added * (2*aboveMean + f.Added)
}
