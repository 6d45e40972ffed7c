package probe

import (
	"context"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/scheduler/state/promises"
)

const (
	// trialPods is how many pods like the member fill the node on which a profile's strategy is tried out.
	trialPods = 10
	// mostTrials is how many outcomes are kept. Users name their own resources, so there is no other limit.
	mostTrials = 100
)

// consolidation is NodeResourcesFit's score in a profile that favours fuller nodes, as with MostAllocated. The cheap order
// would offer such a profile only the emptiest, so it goes by the real score instead.
type consolidation struct {
	score func(fwk.NodeInfo) int64
	// scores are by node, and leave out the picks.
	scores []int64
}

// consolidation returns nil unless the profile scores a node that is half full above an empty one. A plugin cannot read
// another's arguments, and asking this way covers every strategy and every resource.
func (b *Probe) consolidation(ctx context.Context, size promises.Size) *consolidation {
	p := b.prober
	plugin := p.state.Promises.FiltersOf(p.candidate.Pod).ResourceScore
	resources := resourcesOf(size)
	if plugin == nil || p.spreads.Has(resources) {
		return nil
	}
	cycleState := framework.NewCycleState()
	p.noteError(plugin.PreScore(ctx, cycleState, b.pod, nil))
	c := &consolidation{score: func(info fwk.NodeInfo) int64 {
		score, status := plugin.Score(ctx, cycleState, b.pod, info)
		p.noteError(status)
		return score
	}}

	empty, halfFull := trialNodes(size)
	if c.score(halfFull) <= c.score(empty) {
		if p.err == nil && p.spreads.Len() < mostTrials {
			p.spreads.Insert(resources)
		}
		return nil
	}
	c.scores = make([]int64, len(p.infos))
	for node, info := range p.infos {
		if info != nil {
			c.scores[node] = c.score(b.withSeats(node, info))
		}
	}
	return c
}

// resourcesOf names what a size has beyond CPU and memory. Nothing else of it can change which way the scores lean.
func resourcesOf(size promises.Size) string {
	return fmt.Sprint(size.EphemeralStorage > 0, slices.Sorted(maps.Keys(size.Scalars)))
}

// trialNodes returns two nodes with room for trialPods of a size. Both have some CPU and memory, even if the size has none.
func trialNodes(size promises.Size) (empty, halfFull fwk.NodeInfo) {
	size.MilliCPU = max(size.MilliCPU, 1000)
	size.Memory = max(size.Memory, 1<<30)
	times := func(n int64) v1.ResourceList {
		list := v1.ResourceList{}
		for name, amount := range size.Requests() {
			amount = amount.DeepCopy()
			amount.Mul(n)
			list[name] = amount
		}
		return list
	}
	node := &v1.Node{Status: v1.NodeStatus{Allocatable: times(trialPods)}}
	node.Status.Allocatable[v1.ResourcePods] = *resource.NewQuantity(trialPods, resource.DecimalSI)
	half := v1.Container{Resources: v1.ResourceRequirements{Requests: times(trialPods / 2)}}

	empty = framework.NewNodeInfo()
	empty.SetNode(node)
	halfFull = framework.NewNodeInfo(&v1.Pod{Spec: v1.PodSpec{Containers: []v1.Container{half}}})
	halfFull.SetNode(node)
	return empty, halfFull
}

// withSeats returns a node with its seats taken. One whose room is kept for a seat is not as empty as it looks.
func (b *Probe) withSeats(node int, info fwk.NodeInfo) fwk.NodeInfo {
	if _, hasSeats := b.prober.seated[node]; !hasSeats {
		return info
	}
	return promises.WithSeats(info, b.candidate.HeldSeats(info))
}

// consolidationCost is lower for a node that the profile scores higher.
func (b *Probe) consolidationCost(node int) int32 {
	p := b.prober
	c := b.needs.consolidation
	if p.picked != nil && p.picked[node] {
		return -int32(c.score(b.withSeats(node, p.info(node))))
	}
	return -int32(c.scores[node])
}
