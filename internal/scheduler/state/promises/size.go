package promises

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"berth.dev/berth/internal/scheduler/state/filters"
)

// Size is what one pod takes of a node. Every pinned member has a seat, so a seat keeps this and not the pod.
type Size struct {
	MilliCPU         int64
	Memory           int64
	EphemeralStorage int64
	// Scalars are huge pages and extended resources.
	Scalars map[v1.ResourceName]int64
}

// SizeOf returns what the scheduler counts for a pod, with its init containers, overhead and any resize.
func SizeOf(pod *v1.Pod) Size {
	info := &framework.PodInfo{Pod: pod}
	return sizeFrom(info.CalculateResource().Resource)
}

func sizeOfList(requests v1.ResourceList) Size { return sizeFrom(framework.NewResource(requests)) }

func sizeFrom(requests fwk.Resource) Size {
	return Size{
		MilliCPU:         requests.GetMilliCPU(),
		Memory:           requests.GetMemory(),
		EphemeralStorage: requests.GetEphemeralStorage(),
		Scalars:          requests.GetScalarResources(),
	}
}

// covers reports whether a size is at least another in every resource.
func (s *Size) covers(other *Size) bool {
	for name, amount := range other.Scalars {
		if s.Scalars[name] < amount {
			return false
		}
	}
	return s.MilliCPU >= other.MilliCPU && s.Memory >= other.Memory && s.EphemeralStorage >= other.EphemeralStorage
}

// atMost returns, of each resource, the lesser of two sizes.
func (s *Size) atMost(other *Size) Size {
	least := Size{
		MilliCPU:         min(s.MilliCPU, other.MilliCPU),
		Memory:           min(s.Memory, other.Memory),
		EphemeralStorage: min(s.EphemeralStorage, other.EphemeralStorage),
	}
	if len(s.Scalars) > 0 {
		least.Scalars = map[v1.ResourceName]int64{}
	}
	for name, amount := range s.Scalars {
		least.Scalars[name] = min(amount, other.Scalars[name])
	}
	return least
}

// exceedsIn reports whether a size has more of one resource than another.
func (s *Size) exceedsIn(name v1.ResourceName, other *Size) bool {
	amount := s.Requests()[name]
	return amount.Cmp(other.Requests()[name]) > 0
}

// Requests returns the size as a pod would ask for it. CPU and memory are there even if they are 0, since the stock scores
// would make up an amount for one that is missing.
func (s *Size) Requests() v1.ResourceList {
	requests := v1.ResourceList{
		v1.ResourceCPU:              *resource.NewMilliQuantity(s.MilliCPU, resource.DecimalSI),
		v1.ResourceMemory:           *resource.NewQuantity(s.Memory, resource.BinarySI),
		v1.ResourceEphemeralStorage: *resource.NewQuantity(s.EphemeralStorage, resource.BinarySI),
	}
	for name, amount := range s.Scalars {
		requests[name] = *resource.NewQuantity(amount, resource.DecimalSI)
	}
	return requests
}

// Phantom returns a pod of this size, to stand for a seat's member in upstream's filters and scores.
func (s *Size) Phantom() *v1.Pod {
	container := v1.Container{Resources: v1.ResourceRequirements{Requests: s.Requests()}}
	return &v1.Pod{Spec: v1.PodSpec{Containers: []v1.Container{container}}}
}

// addPod counts a pod's requests on a node. Unlike NodeInfo.AddPod it does not parse the pod's affinity.
func addPod(info fwk.NodeInfo, pod *v1.Pod) {
	info.AddPodInfo(&framework.PodInfo{Pod: pod})
}

// Insufficient returns the resources of which a pod asks for more than a node has left, with the numbers.
func Insufficient(pod *v1.Pod, info fwk.NodeInfo) []noderesources.InsufficientResource {
	return filters.Insufficient(pod, info)
}
