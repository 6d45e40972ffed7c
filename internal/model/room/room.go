// Package room owns the answer to "how much of a node did this member have, or was it promised?". The scheduler's seats and
// the controller's placeholders both go by it.
//
// A template or a pending pod says whatever a tenant likes. So the answer rests on what a tenant cannot write: the pod's
// status while it exists, a [Note] on its volume afterwards, and before it has a node the scheduler's [Announcement].
package room

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// Admitted returns what a pod has of its node, with its init containers, its overhead and its pod-level resources. After a
// resize, that can be less than it asks for.
//
// The kubelet reports nothing of a container that has not been created, as while its image is being pulled. Such a
// container counts by its spec, unless the kubelet says that the spec has a resize that it has not granted.
func Admitted(pod *v1.Pod) v1.ResourceList {
	if pod.Status.AllocatedResources != nil {
		// This is the kubelet's own PodRequests of the pod that it admitted, so it has the overhead already.
		return pod.Status.AllocatedResources.DeepCopy()
	}
	_, pending := podutil.GetPodCondition(&pod.Status, v1.PodResizePending)
	ungranted := pending != nil && pending.Status == v1.ConditionTrue

	admitted := &v1.Pod{Spec: v1.PodSpec{
		InitContainers: asAllocated(pod.Spec.InitContainers, pod.Status.InitContainerStatuses, ungranted),
		Containers:     asAllocated(pod.Spec.Containers, pod.Status.ContainerStatuses, ungranted),
		Resources:      pod.Spec.Resources,
		Overhead:       pod.Spec.Overhead,
	}}
	if pod.Spec.Resources != nil && ungranted {
		admitted.Spec.Resources = &v1.ResourceRequirements{Requests: unresizable(pod.Spec.Resources.Requests)}
	}
	return resourcehelper.PodRequests(admitted, resourcehelper.PodResourcesOptions{})
}

// Reported reports whether all of [Admitted] comes from the pod's status. If not, a resize that the kubelet has yet to
// see can raise it, and one that the kubelet has refused can lower it.
func Reported(pod *v1.Pod) bool {
	if pod.Status.AllocatedResources != nil {
		return true
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	unreported := func(container v1.Container) bool {
		_, reported := allocatedTo(container.Name, statuses)
		return !reported
	}
	return !resourcehelper.IsPodLevelRequestsSet(pod) &&
		!slices.ContainsFunc(pod.Spec.InitContainers, unreported) &&
		!slices.ContainsFunc(pod.Spec.Containers, unreported)
}

// asAllocated returns copies of containers that request what they have been given.
func asAllocated(containers []v1.Container, statuses []v1.ContainerStatus, ungranted bool) []v1.Container {
	containers = slices.Clone(containers)
	for i := range containers {
		resources := &containers[i].Resources
		allocated, reported := allocatedTo(containers[i].Name, statuses)
		switch {
		case reported:
			resources.Requests = allocated
		case ungranted:
			resources.Requests = unresizable(resources.Requests)
		}
	}
	return containers
}

// allocatedTo returns what the kubelet has given a container. Of one that has nothing, it reports empty resources.
func allocatedTo(container string, statuses []v1.ContainerStatus) (allocated v1.ResourceList, reported bool) {
	status, _ := podutil.GetContainerStatus(statuses, container)
	switch {
	case status.AllocatedResources != nil:
		return status.AllocatedResources, true
	case status.Resources != nil:
		return status.Resources.Requests, true
	}
	return nil, false
}

// unresizable returns the requests that no resize can change.
func unresizable(requests v1.ResourceList) v1.ResourceList {
	requests = requests.DeepCopy()
	delete(requests, v1.ResourceCPU)
	delete(requests, v1.ResourceMemory)
	return requests
}
