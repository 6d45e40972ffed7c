package state

import (
	v1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// HelpedBy returns the test for which waiting pods may gain by a pod's leaving its node. That is for one goroutine, which may
// hold the queue's lock.
func (s *State) HelpedBy(gone *v1.Pod) func(waiting *v1.Pod) bool {
	rooms := map[int32]requeue.Room{}
	roomFor := func(priority int32) requeue.Room {
		if _, known := rooms[priority]; !known {
			rooms[priority] = s.roomWithout(gone, priority)
		}
		return rooms[priority]
	}
	departure := requeue.Departure{Pod: gone, Room: roomFor}
	return func(waiting *v1.Pod) bool { return s.Waker.MayGain(waiting.UID, departure) }
}

// roomWithout returns what a departed pod's node has beside the pods that have at least a priority. It goes by the store, which
// lacks the pods that are only assumed. So it may give too much, but never too little.
func (s *State) roomWithout(gone *v1.Pod, priority int32) requeue.Room {
	node := s.Objects.Node(gone.Spec.NodeName)
	if node == nil {
		return requeue.Room{}
	}
	room := requeue.Room{MilliCPU: node.Status.Allocatable.Cpu().MilliValue(), Memory: node.Status.Allocatable.Memory().Value()}
	for _, pod := range s.Objects.PodsOn(node.Name) {
		if pod.UID != gone.UID && corev1helpers.PodPriority(pod) >= priority {
			size := promises.SizeOf(pod)
			room.MilliCPU = max(room.MilliCPU-size.MilliCPU, 0)
			room.Memory = max(room.Memory-size.Memory, 0)
		}
	}
	return room
}
