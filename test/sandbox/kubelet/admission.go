package kubelet

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	coreinformers "k8s.io/client-go/informers/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// shortage is a resource of which a node has too little for a pod.
type shortage struct {
	resource                  corev1.ResourceName
	requested, used, capacity resource.Quantity
}

// admit gives the pod its share of the node, or says what is lacking.
func (k *kubelet) admit(pod *corev1.Pod, node *corev1.Node) *shortage {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.admitted.Has(pod.UID) {
		return nil
	}
	wanted, used := requests(pod), k.used(node.Name)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		request, capacity := wanted[name], node.Status.Allocatable[name]
		total := used[name].DeepCopy()
		total.Add(request)
		if !request.IsZero() && total.Cmp(capacity) > 0 {
			return &shortage{resource: name, requested: request, used: used[name], capacity: capacity}
		}
	}
	k.admitted.Insert(pod.UID)
	return nil
}

// used sums the requests of a node's admitted pods, the terminating ones included. The caller holds mu.
func (k *kubelet) used(node string) corev1.ResourceList {
	used := corev1.ResourceList{}
	for _, pod := range k.podsOn(node) {
		if isFinished(pod) || (pod.Status.Phase == corev1.PodPending && !k.admitted.Has(pod.UID)) {
			continue
		}
		for name, request := range requests(pod) {
			total := used[name]
			total.Add(request)
			used[name] = total
		}
	}
	return used
}

func (k *kubelet) forget(deleted coreinformers.DeletedPod) {
	if pod := deleted.OptionalObj; pod != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.admitted.Delete(pod.UID)
	}
}

func requests(pod *corev1.Pod) corev1.ResourceList {
	list := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	list[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return list
}
