package observe

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// IsBound reports whether a pod has a node.
func IsBound(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" }

// IsReady reports whether a pod is Ready and is not being deleted.
func IsReady(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && podutil.IsPodReady(pod) }

// IsRefused reports whether a scheduler has tried a pod and found no node for it. A pod that is gated, or whose last
// attempt ended in an error, waits too, but is not refused.
func IsRefused(pod *corev1.Pod) bool {
	return !IsBound(pod) && Scheduled(pod).Reason == corev1.PodReasonUnschedulable
}

// WhyWaiting returns what the scheduler last said of a pod that it has not placed, or "".
func WhyWaiting(pod *corev1.Pod) string { return Scheduled(pod).Message }

// Scheduled returns a pod's PodScheduled condition, which is zero until something has written it.
func Scheduled(pod *corev1.Pod) corev1.PodCondition {
	_, condition := podutil.GetPodCondition(&pod.Status, corev1.PodScheduled)
	if condition == nil {
		return corev1.PodCondition{}
	}
	return *condition
}

// Only returns the items that keep accepts, in their order. It leaves items as they are.
func Only[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Spread counts pods by failure domain, such as a zone. A domain without pods has no entry.
type Spread map[string]int

// SpreadOf counts the pods in each domain.
func SpreadOf(pods []*corev1.Pod, domainOf func(*corev1.Pod) string) Spread {
	spread := Spread{}
	for _, pod := range pods {
		spread[domainOf(pod)]++
	}
	return spread
}

// Shares returns the counts without their domains, largest first: {a: 1, b: 2, c: 2} gives 2, 2, 1.
func (s Spread) Shares() []int {
	shares := slices.Sorted(maps.Values(s))
	slices.Reverse(shares)
	return shares
}
