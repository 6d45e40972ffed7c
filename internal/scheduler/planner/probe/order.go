package probe

import (
	"cmp"
	"iter"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state"
)

// shortlist is how many nodes a first pass picks. Only if too few of those fit are all nodes sorted.
const shortlist = 2 * sample

// entry is a node with a cheap guess at how good it is. Nodes are filtered and scored in this order, so that the few
// that are looked at are the ones that would have won.
type entry struct {
	rank uint64
	// firsts counts the first members in the node's domains, widest first. It is 0 for any other member.
	firsts uint64
	// dislike is low where the pod's preferred node affinity and tolerations would have it.
	dislike int32
	load    float32
	node    int32
}

func (a *entry) compare(b *entry) int {
	switch {
	case a.rank != b.rank:
		return cmp.Compare(a.rank, b.rank)
	case a.dislike != b.dislike:
		return cmp.Compare(a.dislike, b.dislike)
	case a.firsts != b.firsts:
		return cmp.Compare(a.firsts, b.firsts)
	case a.load != b.load:
		return cmp.Compare(a.load, b.load)
	}
	return cmp.Compare(a.node, b.node)
}

func compareEntries(a, b entry) int { return a.compare(&b) }

// order is the part of the entries that depends on the pod.
type order struct {
	requests state.Resources
	dislikes []int32
	disks    []diskNeed
}

// ordered yields the allowed nodes that may fit, best guess first.
func (b *Probe) ordered(q Query) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if b.prober.loads == nil {
			b.prober.measure()
		}
		if b.order == nil {
			b.order = &order{state.RequestsOf(b.pod), b.dislikes(), b.diskNeeds()}
		}
		var firsts []uint64
		if q.First {
			firsts = b.prober.firsts(q.Tree)
		}

		best := make([]entry, 0, shortlist+1)
		b.entries(q, firsts, func(e entry) {
			if len(best) < shortlist || e.compare(&best[shortlist-1]) < 0 {
				at, _ := slices.BinarySearchFunc(best, e, compareEntries)
				best = slices.Insert(best, at, e)[:min(len(best)+1, shortlist)]
			}
		})
		for _, e := range best {
			if !yield(e) {
				return
			}
		}
		if len(best) < shortlist {
			return
		}

		var rest []entry
		q.Refusals = nil // They have been counted.
		b.entries(q, firsts, func(e entry) {
			if e.compare(&best[shortlist-1]) > 0 {
				rest = append(rest, e)
			}
		})
		slices.SortFunc(rest, compareEntries)
		for _, e := range rest {
			if !yield(e) {
				return
			}
		}
	}
}

// entries visits the allowed nodes. In a large cluster it leaves out those that plainly lack the room, which costs far
// less than asking the filters.
func (b *Probe) entries(q Query, firsts []uint64, visit func(entry)) {
	p, o := b.prober, b.order
	screen := q.Large() && !q.Evict
	var noCPU, noMemory, noDisk int
	// Of the nodes that lack a class, the one with the most goes to the ledger, whatever the filters say of it. That gives
	// the numbers for the event, and has the pod woken when there is space.
	closest := slices.Repeat([]entry{{node: -1}}, len(o.disks))
	for node, rank := range q.Ranking.Allowed() {
		switch g := &p.gauges[node]; {
		case p.infos[node] == nil:
			continue
		case screen && o.requests.MilliCPU > max(g.freeCPU, 0):
			noCPU++
			continue
		case screen && o.requests.Memory > max(g.freeMemory, 0):
			noMemory++
			continue
		}
		e := entry{rank: rank, load: p.loads[node] + p.added(node), node: int32(node)}
		if o.dislikes != nil {
			e.dislike = o.dislikes[node]
		}
		if firsts != nil {
			e.firsts = firsts[q.Tree.Leaf(node).ID]
		}
		diskLoad, lacked := o.disk(node)
		if e.load += diskLoad; lacked < 0 || !screen {
			visit(e)
			continue
		}
		noDisk++
		if free, c := o.disks[lacked].free, &closest[lacked]; c.node < 0 || free[node] > free[c.node] {
			*c = e
		}
	}
	for _, e := range closest {
		if e.node >= 0 {
			p.cluster.Ledger.Fit(b.Storage(), p.infos[e.node].Node())
			noDisk--
			visit(e)
		}
	}
	q.Refusals.add("Insufficient cpu", noCPU)
	q.Refusals.add("Insufficient memory", noMemory)
	q.Refusals.add((&storage.Shortfall{Obstacle: storage.NoRoom}).Reason(), noDisk)
}

// disk returns the highest load of the pod's classes on a node, and the index of one that lacks the space, or -1.
func (o *order) disk(node int) (load float32, lacked int) {
	lacked = -1
	for i, need := range o.disks {
		if load = max(load, need.load[node]); need.bytes > need.free[node] {
			lacked = i
		}
	}
	return load, lacked
}

// added returns the load that the picks put on a node.
func (p *Prober) added(node int) float32 {
	if p.picked == nil || !p.picked[node] || p.overlay[node] == nil {
		return 0
	}
	return gaugeOf(p.overlay[node]).load - p.gauges[node].load
}

func (b *Probe) dislikes() []int32 {
	var preferred *nodeaffinity.PreferredSchedulingTerms
	if affinity := b.pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil &&
		len(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 {
		// The NodeAffinity plugin reports terms that do not parse.
		preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(
			affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	var dislikes []int32
	for node, info := range b.prober.infos {
		if info == nil || preferred == nil && !b.prober.gauges[node].avoided {
			continue
		}
		if dislikes == nil {
			dislikes = make([]int32, len(b.prober.infos))
		}
		if preferred != nil {
			dislikes[node] -= int32(min(preferred.Score(info.Node()), math.MaxInt16))
		}
		for _, taint := range info.Node().Spec.Taints {
			if taint.Effect == v1.TaintEffectPreferNoSchedule &&
				!corev1helpers.TolerationsTolerateTaint(klog.Background(), b.pod.Spec.Tolerations, &taint, true) {
				dislikes[node] += math.MaxInt16 // The stock weight of taints is above that of node affinity.
			}
		}
	}
	return dislikes
}

// firsts returns a key for each leaf that orders leaves by the first members in their domains, widest level first.
func (p *Prober) firsts(tree *topology.Tree) []uint64 {
	counts := make([]uint64, len(tree.Domains))
	p.cluster.EachFirst(func(name string, count int) {
		if node, ok := p.fleet.Index(name); ok {
			for d := tree.Leaf(node); d.Parent != nil; d = d.Parent {
				counts[d.ID] += uint64(count)
			}
		}
	})
	width := 64 / max(len(tree.Levels), 2)
	for _, d := range tree.Domains[1:] {
		counts[d.ID] = counts[d.Parent.ID]<<width | min(counts[d.ID], 1<<width-1)
	}
	return counts
}
