package placeholder

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// granted returns what a pod has of its node, which after a resize can be less than it asks for.
func granted(pod *v1.Pod) v1.ResourceList {
	pod = pod.DeepCopy()
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	// A kubelet that reports what containers have leaves the field out for one that has nothing.
	if slices.ContainsFunc(statuses, reportsResources) {
		requestWhatIsAllocated(pod.Spec.InitContainers, statuses)
		requestWhatIsAllocated(pod.Spec.Containers, statuses)
	}
	if pod.Spec.Resources != nil && pod.Status.AllocatedResources != nil {
		pod.Spec.Resources.Requests = pod.Status.AllocatedResources
	}
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

func reportsResources(status v1.ContainerStatus) bool {
	return status.AllocatedResources != nil || status.Resources != nil
}

// requestWhatIsAllocated changes the requests of each container that has a status.
func requestWhatIsAllocated(containers []v1.Container, statuses []v1.ContainerStatus) {
	for _, status := range statuses {
		i := slices.IndexFunc(containers, func(container v1.Container) bool { return container.Name == status.Name })
		if i >= 0 {
			containers[i].Resources.Requests = status.AllocatedResources
		}
	}
}

// covers reports whether a pod asks for all that a seat keeps.
func covers(pod *v1.Pod, s *seat) bool {
	asked := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	missing := quota.SubtractWithNonNegativeResult(s.requests, asked)
	return quota.IsZero(missing)
}

// least returns the smaller amount of each resource.
func least(a, b v1.ResourceList) v1.ResourceList {
	excess := quota.SubtractWithNonNegativeResult(a, b)
	return quota.Subtract(a, excess)
}
