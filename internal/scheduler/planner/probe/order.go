package probe

import (
	"cmp"
	"context"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// shortlist is how many nodes a first pass picks. Only if too few of those fit are all nodes sorted.
const shortlist = 2 * sample

// entry is a node with a cheap guess at how good it is. Nodes are filtered and scored in this order, so that the few
// that are looked at are the ones that would have won. In each field, lower is better.
type entry struct {
	// rank is the survival rule's.
	rank uint64
	// closeRelatives and relatives count the members of the database's relatives in the node's domains, widest first.
	closeRelatives, relatives uint64
	// far is 1 for a node that is not near the pod's data, if any is.
	far int8
	// waste is that of the pre-made volumes that the pod would take.
	waste int32
	// zone and packing are 0 unless members are packed. They are the key of the node's zone, and what the member costs there.
	zone    uint64
	packing int32
	// firsts counts the first members in the node's domains, widest first. It is 0 for any other member than a first.
	firsts uint64
	// dislike is low where the pod's preferences and tolerations would have it.
	dislike int32
	// load is how full the node's CPU, memory and disk are.
	load float32
	node int32
}

// compare runs for every node of a large cluster, so it takes pointers and stops at the first difference.
func (a *entry) compare(b *entry) int {
	switch {
	case a.rank != b.rank:
		return cmp.Compare(a.rank, b.rank)
	case a.closeRelatives != b.closeRelatives:
		return cmp.Compare(a.closeRelatives, b.closeRelatives)
	case a.relatives != b.relatives:
		return cmp.Compare(a.relatives, b.relatives)
	case a.far != b.far:
		return cmp.Compare(a.far, b.far)
	case a.dislike != b.dislike:
		return cmp.Compare(a.dislike, b.dislike)
	case a.waste != b.waste:
		return cmp.Compare(a.waste, b.waste)
	case a.zone != b.zone:
		return cmp.Compare(a.zone, b.zone)
	case a.packing != b.packing:
		return cmp.Compare(a.packing, b.packing)
	case a.firsts != b.firsts:
		return cmp.Compare(a.firsts, b.firsts)
	case a.load != b.load:
		return cmp.Compare(a.load, b.load)
	}
	return cmp.Compare(a.node, b.node)
}

// asSafeAs reports whether two entries are alike for the database's survival, so that scores may choose between them.
func (a *entry) asSafeAs(b *entry) bool {
	return a.rank == b.rank && a.closeRelatives == b.closeRelatives && a.relatives == b.relatives
}

func compareEntries(a, b entry) int { return a.compare(&b) }

// needs is what the entries depend on of a probe's pod.
type needs struct {
	size promises.Size
	// dislikes and sympathies are by node, or nil if they are all 0.
	dislikes, sympathies []int32
	disks                []diskNeed
	// consolidation is nil in a profile that spreads pods.
	consolidation *consolidation
	// near are the nodes near its data, and waste is by node, or nil.
	near  *topology.NodeSet
	waste []int32
}

func (b *Probe) findNeeds(ctx context.Context) *needs {
	size := promises.SizeOf(b.pod)
	sympathies := b.sympathies()
	return &needs{
		size:          size,
		dislikes:      b.dislikes(sympathies),
		sympathies:    sympathies,
		disks:         b.diskNeeds(),
		consolidation: b.consolidation(ctx, size),
		near:          b.nearData(),
		waste:         b.prober.state.Ledger.WasteByNode(b.Storage(), b.prober.fleet),
	}
}

// ordered yields the allowed nodes that may fit, best guess first.
func (b *Probe) ordered(ctx context.Context, q Query) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if b.prober.loads == nil {
			b.prober.measure()
		}
		if b.needs == nil {
			b.needs = b.findNeeds(ctx)
		}
		aims := b.aimsOf(q)

		best := b.shortlist(q, aims)
		for _, e := range best {
			if !yield(e) {
				return
			}
		}
		if len(best) < shortlist {
			return
		}
		q.Tally = nil // The first pass has counted the nodes that it screened out.
		for _, e := range b.worseThan(best[shortlist-1], q, aims) {
			if !yield(e) {
				return
			}
		}
	}
}

// shortlist returns the best few entries in order, in one pass and without sorting the rest.
func (b *Probe) shortlist(q Query, aims *aims) []entry {
	best := make([]entry, 0, shortlist+1)
	b.eachEntry(q, aims, func(e entry) {
		if len(best) == shortlist && e.compare(&best[shortlist-1]) >= 0 {
			return
		}
		at, _ := slices.BinarySearchFunc(best, e, compareEntries)
		best = slices.Insert(best, at, e)
		best = best[:min(len(best), shortlist)]
	})
	return best
}

// worseThan returns, in order, all the entries after a given one.
func (b *Probe) worseThan(last entry, q Query, aims *aims) []entry {
	var rest []entry
	b.eachEntry(q, aims, func(e entry) {
		if e.compare(&last) > 0 {
			rest = append(rest, e)
		}
	})
	slices.SortFunc(rest, compareEntries)
	return rest
}

// eachEntry visits the allowed nodes. In a large cluster it screens out those that plainly lack the room, which costs far
// less than asking the filters.
func (b *Probe) eachEntry(q Query, aims *aims, visit func(entry)) {
	p := b.prober
	needs := b.needs
	screening := q.Large() && !q.Evict && p.state.Promises.FiltersOf(p.candidate.Pod).Resources != nil
	var noCPU, noMemory, noDisk int
	// nearest has, for each class, the node with the most space of those that have too little.
	nearest := make([]*entry, len(needs.disks))

	for node, rank := range q.Ranking.Allowed() {
		gauge := &p.gauges[node]
		switch {
		case p.infos[node] == nil:
			continue
		case screening && needs.size.MilliCPU > max(gauge.freeCPU, 0):
			noCPU++
			p.noteContended(node)
			continue
		case screening && needs.size.Memory > max(gauge.freeMemory, 0):
			noMemory++
			p.noteContended(node)
			continue
		}

		diskLoad, lacking := needs.diskOn(node)
		e := entry{rank: rank, load: p.loadOf(node) + diskLoad, node: int32(node)}
		b.describe(&e, q, aims)
		if !screening || lacking == noClass {
			visit(e)
			continue
		}
		noDisk++
		free := needs.disks[lacking].free
		if nearest[lacking] == nil || free[node] > free[nearest[lacking].node] {
			nearest[lacking] = new(e)
		}
	}

	// The nearest miss goes to the ledger, whatever the filters say of it first. That gives the numbers for the event, and
	// has the pod woken when there is space.
	for _, e := range nearest {
		if e != nil {
			p.state.Ledger.Fit(b.Storage(), p.infos[e.node].Node())
			noDisk--
			visit(*e)
		}
	}
	q.Tally.Add(refusal.SummaryOfLack(v1.ResourceCPU), noCPU)
	q.Tally.Add(refusal.SummaryOfLack(v1.ResourceMemory), noMemory)
	q.Tally.Add(refusal.SummaryNoDisk, noDisk)
}

// describe fills in an entry that has its node, rank and load.
func (b *Probe) describe(e *entry, q Query, aims *aims) {
	node := int(e.node)
	needs := b.needs
	if needs.dislikes != nil {
		e.dislike = needs.dislikes[node]
	}
	if q.Relatives.All != nil {
		e.closeRelatives = q.Relatives.Close[q.Tree.Leaf(node).ID]
		e.relatives = q.Relatives.All[q.Tree.Leaf(node).ID]
	}
	if needs.near.Len() > 0 && !needs.near.Has(node) {
		e.far = 1
	}
	if needs.waste != nil {
		e.waste = needs.waste[node]
	}
	if aims.zones != nil {
		e.zone = aims.zones[q.Tree.Leaf(node).At(aims.zoneLevel).ID]
	}
	if aims.packers != nil {
		e.packing = b.packingCost(aims.packers, node)
	}
	if needs.consolidation != nil {
		// Scores are whole numbers, and a small pod changes none. The fuller node must win all the same.
		e.packing = b.consolidationCost(node)
		e.load = -b.prober.loadOf(node)
	} else if aims.firsts != nil {
		e.firsts = aims.firsts[q.Tree.Leaf(node).ID]
	}
}

const noClass = -1

// diskOn returns the highest load of the pod's classes on a node, and the index of one that lacks the space, or noClass.
func (n *needs) diskOn(node int) (load float32, lacking int) {
	lacking = noClass
	for i, need := range n.disks {
		load = max(load, need.load[node])
		if need.bytes > need.free[node] {
			lacking = i
		}
	}
	return load, lacking
}

// loadOf returns the load of a node's CPU and memory, with the seats and the picks.
func (p *Prober) loadOf(node int) float32 {
	if p.picked == nil || !p.picked[node] || p.overlay[node] == nil {
		return p.loads[node]
	}
	return p.loads[node] + gaugeOf(p.overlay[node]).load - p.gauges[node].load
}

// firsts returns the crowding of a tree by first members.
func (p *Prober) firsts(tree *topology.Tree) topology.Crowding {
	return tree.Crowding(func(add func(*topology.Domain, int)) {
		p.state.Promises.EachFirst(func(name string, count int) {
			if node, known := p.fleet.Index(name); known {
				add(tree.Leaf(node), count)
			}
		})
	})
}
