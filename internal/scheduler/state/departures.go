package state

import (
	"sync"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// HelpedBy returns the test for which waiting pods may gain by a pod's leaving its node. It may be called under the queue's lock.
func (s *State) HelpedBy(gone *v1.Pod) func(waiting *v1.Pod) bool {
	departure := requeue.Departure{
		Pod:  gone,
		Room: sync.OnceValues(func() (free, all requeue.Room) { return s.roomWithout(gone) }),
	}
	return func(waiting *v1.Pod) bool { return s.Waker.MayGain(waiting.UID, departure) }
}

// roomWithout goes by the store, which lacks the pods that are only assumed. So it may give more than is free, but never less.
func (s *State) roomWithout(gone *v1.Pod) (free, all requeue.Room) {
	node := s.Objects.Node(gone.Spec.NodeName)
	if node == nil {
		return free, all
	}
	all = requeue.Room{MilliCPU: node.Status.Allocatable.Cpu().MilliValue(), Memory: node.Status.Allocatable.Memory().Value()}
	free = all
	for _, pod := range s.Objects.PodsOn(node.Name) {
		if pod.UID != gone.UID {
			size := promises.SizeOf(pod)
			free.MilliCPU = max(free.MilliCPU-size.MilliCPU, 0)
			free.Memory = max(free.Memory-size.Memory, 0)
		}
	}
	return free, all
}
