package probe

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

// taintDislike lets one taint outweigh both kinds of affinity, as the stock weight of taints is above that of either.
const taintDislike = 2*int32(fwk.MaxScore) + 1

// dislikes stands in for the scores of NodeAffinity, InterPodAffinity and TaintToleration. It is by node, and lower is
// better. It is nil if none of them tells nodes apart.
func (b *Probe) dislikes(sympathies []int32) []int32 {
	p := b.prober
	var dislikes []int32
	add := func(node int, amount int32) {
		if dislikes == nil {
			dislikes = make([]int32, len(p.infos))
		}
		dislikes[node] += amount
	}
	for node, score := range normalised(b.likings()) {
		add(node, -score)
	}
	for node, score := range normalised(sympathies) {
		add(node, -score)
	}
	for node, info := range p.infos {
		if info != nil && p.gauges[node].avoided {
			add(node, taintDislike*untoleratedSoftTaints(b.pod, info.Node()))
		}
	}
	return dislikes
}

// normalised spreads sums over the range of a score, as the plugins do, so that no kind of preference drowns another.
func normalised(sums []int32) []int32 {
	if len(sums) == 0 {
		return nil
	}
	least := int64(slices.Min(sums))
	span := max(int64(slices.Max(sums))-least, 1)
	scores := make([]int32, len(sums))
	for i, sum := range sums {
		scores[i] = int32((int64(sum) - least) * fwk.MaxScore / span)
	}
	return scores
}

// likings returns, by node, the sum of the pod's preferred terms about nodes, or nil if it has none.
func (b *Probe) likings() []int32 {
	preferred := preferredNodes(b.pod)
	if preferred == nil {
		return nil
	}
	likings := make([]int32, len(b.prober.infos))
	for node, info := range b.prober.infos {
		if info != nil {
			likings[node] = int32(preferred.Score(info.Node()))
		}
	}
	return likings
}

func preferredNodes(pod *v1.Pod) *nodeaffinity.PreferredSchedulingTerms {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	terms := pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	if len(terms) == 0 {
		return nil
	}
	preferred, _ := nodeaffinity.NewPreferredSchedulingTerms(terms) // NodeAffinity reports terms that do not parse.
	return preferred
}

func untoleratedSoftTaints(pod *v1.Pod, node *v1.Node) int32 {
	var count int32
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		if taint.Effect != v1.TaintEffectPreferNoSchedule {
			continue
		}
		if !corev1helpers.TolerationsTolerateTaint(klog.Background(), pod.Spec.Tolerations, taint, true) {
			count++
		}
	}
	return count
}
