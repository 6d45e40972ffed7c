package app

import (
	"errors"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

// unreadConditions are the kubelet's steps on the way to Ready, which no plugin reads.
var unreadConditions = []v1.PodConditionType{v1.PodReadyToStartContainers, v1.PodInitialized, v1.ContainersReady}

// trimObjects has the informers drop what no compiled-in plugin reads, which makes up for the memory of Berth's own indexes.
// Claims stay whole, since their managed fields tell when a node was selected.
func trimObjects(factory informers.SharedInformerFactory) error {
	core := factory.Core().V1()
	storage := factory.Storage().V1()
	err := core.Pods().Informer().SetTransform(trimPod)
	for _, informer := range []cache.SharedIndexInformer{
		core.Nodes().Informer(),
		core.PersistentVolumes().Informer(),
		factory.Apps().V1().StatefulSets().Informer(),
		storage.CSINodes().Informer(),
		storage.CSIStorageCapacities().Informer(),
	} {
		err = errors.Join(err, informer.SetTransform(trimManagedFields))
	}
	return err
}

// trimManagedFields is safe for an object that is written back: an update without managed fields leaves them as they are.
func trimManagedFields(obj any) (any, error) {
	if object, err := meta.Accessor(obj); err == nil {
		object.SetManagedFields(nil)
	}
	return obj, nil
}

// trimPod keeps the whole spec. The scheduler writes a status only as a patch of what it has changed.
func trimPod(obj any) (any, error) {
	pod, isPod := obj.(*v1.Pod)
	if !isPod {
		return obj, nil
	}
	pod.ManagedFields = nil
	if pod.Spec.NodeName == "" {
		return pod, nil
	}
	isUnread := func(condition v1.PodCondition) bool { return slices.Contains(unreadConditions, condition.Type) }
	pod.Status.Conditions = slices.Clone(slices.DeleteFunc(pod.Status.Conditions, isUnread))
	pod.Status.HostIPs = nil
	pod.Status.PodIPs = nil
	trimContainerStatuses(pod.Status.InitContainerStatuses)
	trimContainerStatuses(pod.Status.ContainerStatuses)
	shareEqualLists(pod)
	return pod, nil
}

// shareEqualLists keeps one copy of each list of resources. A running pod repeats its requests several times, and each copy
// takes over half a kilobyte. Nobody may change an informer's object, so nobody can tell.
func shareEqualLists(pod *v1.Pod) {
	var distinct []v1.ResourceList
	share := func(list *v1.ResourceList) {
		i := slices.IndexFunc(distinct, func(other v1.ResourceList) bool { return maps.Equal(*list, other) })
		switch {
		case len(*list) == 0:
		case i < 0:
			distinct = append(distinct, *list)
		default:
			*list = distinct[i]
		}
	}
	shareBoth := func(resources *v1.ResourceRequirements) {
		if resources != nil {
			share(&resources.Requests)
			share(&resources.Limits)
		}
	}

	for i := range pod.Spec.Containers {
		shareBoth(&pod.Spec.Containers[i].Resources)
	}
	for i := range pod.Status.ContainerStatuses {
		share(&pod.Status.ContainerStatuses[i].AllocatedResources)
		shareBoth(pod.Status.ContainerStatuses[i].Resources)
	}
	share(&pod.Status.AllocatedResources)
	shareBoth(pod.Status.Resources)
}

func trimContainerStatuses(statuses []v1.ContainerStatus) {
	for i := range statuses {
		status := &statuses[i]
		status.Image = ""
		status.ImageID = ""
		status.ContainerID = ""
		status.VolumeMounts = nil
		status.User = nil
	}
}
