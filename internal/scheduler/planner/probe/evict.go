package probe

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

func priorityOf(info fwk.PodInfo) int32 { return corev1helpers.PodPriority(info.GetPod()) }

func byPriority(x, y fwk.PodInfo) int { return cmp.Compare(priorityOf(x), priorityOf(y)) }

// clearable returns the nodes that preemption could clear for the pod: by rank, then those whose victims matter least.
func (b *Probe) clearable(ctx context.Context, nodes []entry) []Choice {
	var choices []Choice
	rank := map[int]uint64{}
	for _, e := range nodes {
		if victims := b.Victims(ctx, int(e.node)); len(victims) > 0 {
			choices, rank[int(e.node)] = append(choices, Choice{int(e.node), victims}), e.rank
		}
	}
	highest := func(c Choice) int32 {
		return priorityOf(slices.MaxFunc(c.Victims, byPriority))
	}
	slices.SortStableFunc(choices, func(x, y Choice) int {
		return cmp.Or(cmp.Compare(rank[x.Node], rank[y.Node]), cmp.Compare(highest(x), highest(y)),
			cmp.Compare(len(x.Victims), len(y.Victims)))
	})
	return choices
}

// Victims returns few pods whose preemption would let the pod fit a node, or none if it would not. Together with the
// victims of earlier picks, they leave every replicated group its quorum.
func (b *Probe) Victims(ctx context.Context, node int) []fwk.PodInfo {
	p := b.prober
	if p.cluster.BarredFromPreempting(b.pod) {
		return nil
	}
	var taken []*v1.Pod
	for _, k := range p.picks {
		for _, victim := range k.Victims {
			taken = append(taken, victim.GetPod())
		}
	}
	budget := p.guard.Budget(taken...)
	victims := slices.SortedStableFunc(slices.Values(p.infos[node].GetPods()), byPriority)
	victims = slices.DeleteFunc(victims, func(info fwk.PodInfo) bool {
		return priorityOf(info) >= b.candidate.Storage.Priority || slices.Contains(taken, info.GetPod()) ||
			!budget.Take(info.GetPod())
	})
	if len(victims) == 0 {
		return nil
	}

	state, info := b.state.Clone(), p.info(node).Snapshot()
	remove := func(victim fwk.PodInfo) {
		p.check(fwk.AsStatus(info.RemovePod(klog.FromContext(ctx), victim.GetPod())))
		b.tell(ctx, state, victim, info, false)
	}
	fits := func() bool { return b.filter(ctx, state, info).IsSuccess() }
	for _, victim := range victims {
		remove(victim)
	}
	if !fits() {
		return nil
	}
	// Spare members first, since each group has few to give, and then the higher priorities.
	slices.Reverse(victims)
	isMember := func(info fwk.PodInfo) int {
		if _, ok := p.cluster.Index.Identify(info.GetPod()); ok {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(victims, func(x, y fwk.PodInfo) int { return isMember(y) - isMember(x) })
	return slices.DeleteFunc(victims, func(victim fwk.PodInfo) bool {
		info.AddPodInfo(victim)
		b.tell(ctx, state, victim, info, true)
		spared := fits()
		if !spared {
			remove(victim)
		}
		return spared
	})
}
