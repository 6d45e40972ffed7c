package placeholder

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
	"berth.dev/berth/internal/model/topology"
)

// podObserver notes departures and promises, on every replica. It is called for one event at a time.
type podObserver struct {
	*Reconciler
	logger klog.Logger
	// beforeResize has the size that a bound pod had when it last asked for another. It stands in while the kubelet does not
	// report all of the pod, since the spec then says what was asked for, and not what was granted.
	beforeResize map[types.UID]v1.ResourceList
}

func (o *podObserver) changed(before, after *v1.Pod) {
	pod := cmp.Or(after, before)
	if o.isPlaceholder(pod) {
		o.databases.Enqueue(seatOf(pod).key())
		return
	}
	o.noteResize(before, after)
	if id, isMember := o.Groups.Index.Identify(pod); isMember {
		o.memberChanged(id, before, after)
	}
	if after == nil {
		delete(o.beforeResize, pod.UID)
	}
}

func (o *podObserver) memberChanged(id group.Identity, before, after *v1.Pod) {
	o.hear(id.Key, before, after)

	timeout := o.Groups.Settings.SeatTimeout
	expires := o.Clock.Now().Add(timeout)
	ended := after == nil || group.Finished(after)
	terminating := admitted(after) && after.DeletionTimestamp != nil
	switch {
	case admitted(before) && ended:
		s := o.seatLeftBy(id, before, expires)
		s.Absent = true
		o.departed(s, "the pod has ended")
	case terminating && before == nil:
		// A restart of the controller gives no new time to a pod that will not end.
		o.departed(o.seatLeftBy(id, after, after.DeletionTimestamp.Add(timeout)), "the pod was terminating already")
	case terminating && before.DeletionTimestamp == nil:
		o.departed(o.seatLeftBy(id, after, expires), "the pod is terminating")
	case admitted(after) && !admitted(before):
		o.arrived(id, after)
		if o.bootstraps(after) {
			o.beganToBootstrap(id, after, expires)
		}
	}
}

func (o *podObserver) noteResize(before, after *v1.Pod) {
	isEdit := before != nil && after != nil && before.Generation != after.Generation
	if !isEdit || before.Spec.NodeName == "" || equality.Semantic.DeepEqual(asked(before), asked(after)) {
		return
	}
	o.beforeResize[before.UID] = o.sizeOf(before)
}

func (o *podObserver) sizeOf(pod *v1.Pod) v1.ResourceList {
	size, wasResized := o.beforeResize[pod.UID]
	if wasResized && !room.Reported(pod) {
		return size
	}
	return room.Admitted(pod)
}

func (o *podObserver) seatLeftBy(id group.Identity, pod *v1.Pod, expires time.Time) *seat {
	claims, _ := o.Groups.Index.ClaimsOf(pod)
	s := newSeat(id, pod, expires)
	s.Claims = ownClaims(claims)
	s.requests = o.sizeOf(pod)
	return s
}

// departed notes a departure before it queues the database, so that a replica that is just taking over cannot miss it.
func (o *podObserver) departed(s *seat, reason string) {
	o.logger.V(4).Info("Noting a departure", "pod", s.podName(), "group", s.key(), "node", s.Node, "reason", reason)
	o.memory.note(s)
	o.databases.Enqueue(s.key())
}

// arrived forgets the seats of a member whose pod has been admitted, also those that it left under other labels.
func (o *podObserver) arrived(id group.Identity, pod *v1.Pod) {
	isAnothers := func(s *seat) bool { return s.Pod != pod.Name && s.Member != id.Member }
	seats := slices.DeleteFunc(o.memory.find(byDatabase, id.Key.String()), isAnothers)
	claims, _ := o.Groups.Index.ClaimsOf(pod)
	for _, claim := range ownClaims(claims) {
		seats = append(seats, o.memory.find(byClaim, pod.Namespace+"/"+claim)...)
	}
	for _, s := range seats {
		o.memory.forget(s)
	}
}

// admitted reports whether a pod's node has given it room, though its containers may not have started. The pod may be nil.
func admitted(pod *v1.Pod) bool {
	if pod == nil || pod.Spec.NodeName == "" || group.Finished(pod) {
		return false
	}
	return pod.Status.Phase == v1.PodRunning || pod.Status.StartTime != nil
}

// nodeChanged has the seats' clocks stopped or started when a node leaves or enters service. That changes no group, so the
// model does not report it.
func (r *Reconciler) nodeChanged(before, after *v1.Node) {
	isUpdate := before != nil && after != nil
	if isUpdate && topology.InService(before) != topology.InService(after) {
		r.databases.EnqueueAll()
	}
}
