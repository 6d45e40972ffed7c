package app

import (
	"errors"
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

// trimPod leaves the spec alone. The scheduler writes a status only as a patch of what it has changed.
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
	return pod, nil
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
