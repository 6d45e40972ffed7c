package state

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Resources is what some pods request. AllowedPodNumber is how many they are.
type Resources framework.Resource

// RequestsOf returns what one pod requests.
func RequestsOf(pod *v1.Pod) Resources {
	var r Resources
	r.add((&framework.PodInfo{Pod: pod}).CalculateResource().Resource, 1)
	return r
}

func (r *Resources) add(other fwk.Resource, pods int) {
	r.MilliCPU += other.GetMilliCPU()
	r.Memory += other.GetMemory()
	r.EphemeralStorage += other.GetEphemeralStorage()
	r.AllowedPodNumber += pods
	for name, amount := range other.GetScalarResources() {
		(*framework.Resource)(r).AddScalar(name, amount)
	}
}

func (r *Resources) include(other *Resources) {
	r.add((*framework.Resource)(other), other.AllowedPodNumber)
}

// lacking returns a resource of which a pod asks for more than is left of a node, or "". Extended resources that the
// node does not advertise are for an extender or a device driver to judge.
func lacking(pod, used *Resources, allocatable fwk.Resource) v1.ResourceName {
	short := func(asked, used, total int64) bool { return asked > 0 && asked > total-used }
	switch {
	case short(pod.MilliCPU, used.MilliCPU, allocatable.GetMilliCPU()):
		return v1.ResourceCPU
	case short(pod.Memory, used.Memory, allocatable.GetMemory()):
		return v1.ResourceMemory
	case short(pod.EphemeralStorage, used.EphemeralStorage, allocatable.GetEphemeralStorage()):
		return v1.ResourceEphemeralStorage
	case used.AllowedPodNumber >= allocatable.GetAllowedPodNumber():
		return v1.ResourcePods
	}
	for _, name := range slices.Sorted(maps.Keys(pod.ScalarResources)) {
		if total := allocatable.GetScalarResources()[name]; total > 0 &&
			short(pod.ScalarResources[name], used.ScalarResources[name], total) {
			return name
		}
	}
	return ""
}

// AsPod returns a pod that requests the CPU and memory, so that the stock scores can see them.
func (r *Resources) AsPod() *v1.Pod {
	return &v1.Pod{Spec: v1.PodSpec{Containers: []v1.Container{{Resources: v1.ResourceRequirements{
		Requests: v1.ResourceList{
			v1.ResourceCPU:    *resource.NewMilliQuantity(r.MilliCPU, resource.DecimalSI),
			v1.ResourceMemory: *resource.NewQuantity(r.Memory, resource.BinarySI),
		},
	}}}}}
}
