package placeholder

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
)

// podObserver notes departures, on every replica. They can only be seen as they happen: once a pod is gone, nothing in the
// cluster says how much room it had.
type podObserver struct {
	*Reconciler
	logger klog.Logger
}

func (o podObserver) changed(before, after *v1.Pod) {
	pod := cmp.Or(after, before)
	if o.isPlaceholder(pod) {
		o.databases.Enqueue(seatOf(pod).key())
		return
	}
	id, isMember := o.Groups.Index.Identify(pod)
	if !isMember {
		return
	}

	timeout := o.Groups.Settings.SeatTimeout
	expires := o.Clock.Now().Add(timeout)
	ended := after == nil || group.Finished(after)
	terminating := admitted(after) && after.DeletionTimestamp != nil
	switch {
	case admitted(before) && ended:
		s := newSeat(id, before, expires)
		s.Absent = true
		o.departed(s, "the pod has ended")
	case terminating && before == nil:
		// A restart of the controller gives no new time to a pod that will not end.
		o.departed(newSeat(id, after, after.DeletionTimestamp.Add(timeout)), "the pod was terminating already")
	case terminating && before.DeletionTimestamp == nil:
		o.departed(newSeat(id, after, expires), "the pod is terminating")
	case admitted(after) && !admitted(before):
		// The member is back.
		o.departures.forget(id.Key, func(s *seat) bool { return s.Pod == pod.Name || s.Member == id.Member })
	}
}

// departed notes a departure before it queues the database, so that a replica that is just taking over cannot miss it.
func (o podObserver) departed(s *seat, reason string) {
	o.logger.V(4).Info("Noting a departure", "pod", s.podName(), "group", s.key(), "node", s.Node, "reason", reason)
	o.departures.note(s)
	o.databases.Enqueue(s.key())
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
		r.databases.EnqueueIn(metav1.NamespaceAll)
	}
}
