package snapshot

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/measured"
)

// JudgeableCapacities leaves out the figures of berth-agent whose pods were not read or saved. Nothing tells whether those
// are current, so the free space of their classes is unknown.
func (s *Snapshot) JudgeableCapacities() []*storagev1.CSIStorageCapacity {
	if !slices.ContainsFunc(s.Capacities, measured.IsFigure) {
		return s.Capacities
	}
	withPods := sets.New[string]()
	for _, pod := range s.Pods {
		withPods.Insert(pod.Namespace)
	}
	return slices.DeleteFunc(slices.Clone(s.Capacities), func(object *storagev1.CSIStorageCapacity) bool {
		unsaved := s.Server == nil && !withPods.Has(object.Namespace)
		return measured.IsFigure(object) && (unsaved || s.Lacks(Pods, object.Namespace))
	})
}

// ReadyAgents returns the agents whose figures are current.
func (s *Snapshot) ReadyAgents() sets.Set[measured.Agent] {
	ready := sets.New[measured.Agent]()
	for _, pod := range s.Pods {
		agent, isAgent := measured.AgentIn(pod)
		if isAgent && measured.Vouches(pod) {
			ready.Insert(agent)
		}
	}
	return ready
}

func (s *Snapshot) hasAgents() bool {
	return slices.ContainsFunc(s.Pods, func(pod *v1.Pod) bool {
		_, isAgent := measured.AgentIn(pod)
		return isAgent
	})
}
