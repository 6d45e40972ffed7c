package probe

import (
	"cmp"
	"context"
	"slices"
)

// These are for the external tests, which can import the plugins that a real profile needs.

type PreFilterRunner = preFilterRunner

const Shortlist = shortlist

var WithoutDefaultSpread = withoutDefaultSpread

// Ordered returns the nodes in the order in which a probe looks at them.
func (b *Probe) Ordered(q Query) []int {
	return nodesOf(slices.Collect(b.ordered(context.Background(), q)))
}

// FullySorted returns what Ordered should, by the plain way. Call Ordered first, which measures the nodes.
func (b *Probe) FullySorted(q Query) []int {
	var all []entry
	b.eachEntry(q, b.aimsOf(q), func(e entry) { all = append(all, e) })
	slices.SortFunc(all, func(x, y entry) int {
		return cmp.Or(
			cmp.Compare(x.rank, y.rank),
			cmp.Compare(x.dislike, y.dislike),
			cmp.Compare(x.firsts, y.firsts),
			cmp.Compare(x.load, y.load),
			cmp.Compare(x.node, y.node))
	})
	return nodesOf(all)
}

func nodesOf(entries []entry) []int {
	nodes := make([]int, len(entries))
	for i, e := range entries {
		nodes[i] = int(e.node)
	}
	return nodes
}
