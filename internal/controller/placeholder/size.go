package placeholder

import (
	v1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// asked returns what a pod's spec requests, whatever its node has granted.
func asked(pod *v1.Pod) v1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// covers reports whether a pod asks for all that a seat keeps.
func covers(pod *v1.Pod, s *seat) bool {
	missing := quota.SubtractWithNonNegativeResult(s.requests, asked(pod))
	return quota.IsZero(missing)
}

// exceeds reports whether a pod asks for more CPU or memory than a node has. Devices do not count, since a node that has
// restarted offers none until their plugin is back.
func exceeds(pod *v1.Pod, node *v1.Node) bool {
	limits := quota.Mask(node.Status.Allocatable, []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory})
	fits, _ := quota.LessThanOrEqual(asked(pod), limits)
	return !fits
}

// least returns the smaller amount of each resource.
func least(a, b v1.ResourceList) v1.ResourceList {
	excess := quota.SubtractWithNonNegativeResult(a, b)
	return quota.Subtract(a, excess)
}
