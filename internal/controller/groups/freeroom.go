package groups

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/tools/cache"
	resourcehelper "k8s.io/component-helpers/resource"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/topology"
)

// byHost files a pod under the node whose room it takes: the one that it is bound to, or nominated to.
const byHost = "berth.dev/host"

func addPodsByHost(pods cache.Indexer) error {
	return pods.AddIndexers(cache.Indexers{byHost: func(object any) ([]string, error) {
		pod := object.(*v1.Pod)
		host := cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName)
		if host == "" || podutil.IsPodTerminal(pod) {
			return nil, nil
		}
		return []string{host}, nil
	}})
}

// FreeRoom says which nodes could take a pod. It is for one pass.
type FreeRoom struct {
	model *Model
	// free has what is left of each node that has been asked about.
	free map[string]v1.ResourceList
}

// FreeRoom returns a new one.
func (m *Model) FreeRoom() *FreeRoom {
	return &FreeRoom{model: m, free: map[string]v1.ResourceList{}}
}

// Has reports whether a node is in service, has no taint that keeps a pod out, and has the resources for it.
func (f *FreeRoom) Has(pod *v1.Pod, name string) bool {
	node := f.model.Node(name)
	if node == nil || node.DeletionTimestamp != nil || !topology.InService(node) {
		return false
	}
	if len(topology.Untolerated(pod, node.Spec.Taints)) > 0 {
		return false
	}
	wanted := quota.RemoveZeros(takenBy(pod))
	left := quota.Subtract(quota.Mask(f.freeOn(node), quota.ResourceNames(wanted)), wanted)
	return len(quota.IsNegative(left)) == 0
}

func (f *FreeRoom) freeOn(node *v1.Node) v1.ResourceList {
	if free, isKnown := f.free[node.Name]; isKnown {
		return free
	}
	free := node.Status.Allocatable
	pods, _ := f.model.Index.Pods.ByIndex(byHost, node.Name) // The index exists.
	for _, pod := range pods {
		free = quota.Subtract(free, takenBy(pod.(*v1.Pod)))
	}
	f.free[node.Name] = free
	return free
}

func takenBy(pod *v1.Pod) v1.ResourceList {
	taken := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	taken[v1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return taken
}
