// Package room owns the answer to "how much of a node did this member have?". The scheduler's seats and the controller's
// placeholders both go by it.
//
// A template or a pending pod says whatever a tenant likes. So the answer rests on what a node has admitted: the pod's
// status while it exists, and afterwards a note on its volume, which a tenant cannot write.
package room

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Admitted returns what a pod has of its node, with its init containers, its overhead and its pod-level resources. After a
// resize, that can be less than it asks for.
func Admitted(pod *v1.Pod) v1.ResourceList {
	pod = pod.DeepCopy()
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	requestWhatIsAllocated(pod.Spec.InitContainers, statuses)
	requestWhatIsAllocated(pod.Spec.Containers, statuses)
	if pod.Spec.Resources != nil && pod.Status.AllocatedResources != nil {
		pod.Spec.Resources.Requests = pod.Status.AllocatedResources
	}
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// requestWhatIsAllocated changes the requests of each container of which the kubelet reports the resources. It reports none
// for one that has not been created, as while its image is being pulled.
func requestWhatIsAllocated(containers []v1.Container, statuses []v1.ContainerStatus) {
	for _, status := range statuses {
		isReported := status.AllocatedResources != nil || status.Resources != nil
		i := slices.IndexFunc(containers, func(container v1.Container) bool { return container.Name == status.Name })
		if isReported && i >= 0 {
			containers[i].Resources.Requests = status.AllocatedResources
		}
	}
}
