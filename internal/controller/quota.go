package controller

import (
	v1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
)

// QuotaUsage returns what a ResourceQuota charges for those of some pods that are in its scope. evaluator is the API server's
// for pods.
func QuotaUsage(evaluator quota.Evaluator, limit *v1.ResourceQuota, pods ...*v1.Pod) v1.ResourceList {
	total := v1.ResourceList{}
	for _, pod := range pods {
		// Both calls fail only for an object that is no pod, or a selector that the API server would refuse.
		matches, _ := evaluator.Matches(limit, pod)
		if !matches {
			continue
		}
		usage, _ := evaluator.Usage(pod)
		total = quota.Add(total, usage)
	}
	return total
}
