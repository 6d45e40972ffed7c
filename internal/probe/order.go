package probe

import (
	"cmp"
	"math"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/cluster"
	"berth.dev/berth/internal/storage"
	"berth.dev/berth/internal/survival"
	"berth.dev/berth/internal/topology"
)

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

// entries is a heap for container/heap, which is only ever shortened.
type entries []entry

func (h entries) Len() int           { return len(h) }
func (h entries) Less(i, j int) bool { return h[i].compare(&h[j]) < 0 }
func (h entries) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *entries) Push(x any)        { *h = append(*h, x.(entry)) }

func (h *entries) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// order is the part of the entries that depends on the pod.
type order struct {
	dislikes []int32
	// diskLoads is 0 for the node with the most free disk, and 1 for a node with none.
	diskLoads []float32
}

func (b *Probe) entries(ranking *survival.Ranking, tree *topology.Tree, first bool) entries {
	p := b.prober
	if p.loads == nil {
		p.measureLoads()
	}
	if b.order == nil {
		b.order = &order{b.dislikes(), b.diskLoads()}
	}
	var firsts []uint64
	if first {
		firsts = p.firsts(tree)
	}
	list := make(entries, 0, ranking.Nodes().Len())
	for node, rank := range ranking.Allowed() {
		if p.infos[node] == nil {
			continue
		}
		e := entry{rank: rank, load: p.loads[node], node: int32(node)}
		if len(p.overlay) > 0 && p.overlay[node] != nil {
			e.load += load(p.overlay[node]) - load(p.infos[node])
		}
		if b.order.dislikes != nil {
			e.dislike = b.order.dislikes[node]
		}
		if b.order.diskLoads != nil {
			e.load += b.order.diskLoads[node]
		}
		if first {
			e.firsts = firsts[tree.Leaf(node).ID]
		}
		list = append(list, e)
	}
	return list
}

// share returns the mean of the fractions of a node's CPU and memory.
func share(milliCPU, memory int64, info fwk.NodeInfo) float32 {
	total := info.GetAllocatable()
	return (float32(milliCPU)/float32(max(total.GetMilliCPU(), 1)) + float32(memory)/float32(max(total.GetMemory(), 1))) / 2
}

func load(info fwk.NodeInfo) float32 {
	requested := info.GetNonZeroRequested()
	return share(requested.GetMilliCPU(), requested.GetMemory(), info)
}

func (p *Prober) measureLoads() {
	p.loads = make([]float32, len(p.infos))
	for node, info := range p.infos {
		if info != nil {
			p.loads[node] = load(info)
		}
	}
	p.cluster.EachWaitingSeat(func(name string, requests *cluster.Resources) {
		if node, ok := p.fleet.Index(name); ok && p.infos[node] != nil {
			p.loads[node] += share(requests.MilliCPU, requests.Memory, p.infos[node])
		}
	})
}

func (b *Probe) dislikes() []int32 {
	var preferred *nodeaffinity.PreferredSchedulingTerms
	if affinity := b.pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		// The NodeAffinity plugin reports terms that do not parse.
		preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(
			affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	var dislikes []int32
	for node, info := range b.prober.infos {
		if info == nil {
			continue
		}
		var dislike int32
		if preferred != nil {
			dislike -= int32(min(preferred.Score(info.Node()), math.MaxInt16))
		}
		for i, taint := range info.Node().Spec.Taints {
			if taint.Effect == v1.TaintEffectPreferNoSchedule &&
				!corev1helpers.TolerationsTolerateTaint(klog.Background(), b.pod.Spec.Tolerations, &info.Node().Spec.Taints[i], true) {
				dislike += math.MaxInt16 // The stock weight of taints is above that of node affinity.
			}
		}
		if dislike != 0 {
			if dislikes == nil {
				dislikes = make([]int32, len(b.prober.infos))
			}
			dislikes[node] = dislike
		}
	}
	return dislikes
}

func (b *Probe) diskLoads() []float32 {
	var loads []float32
	for _, claim := range b.Storage().Claims {
		if !storage.Unplaced(claim) {
			continue
		}
		var most float32
		free := make([]float32, len(b.prober.infos))
		b.prober.cluster.Ledger.FreeByNode(volume.GetPersistentVolumeClaimClass(claim), b.prober.fleet,
			func(node int, bytes int64) { free[node], most = float32(bytes), max(most, float32(bytes)) })
		if most > 0 && loads == nil {
			loads = make([]float32, len(free))
		}
		for node := 0; most > 0 && node < len(free); node++ {
			loads[node] = max(loads[node], 1-free[node]/most)
		}
	}
	return loads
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
