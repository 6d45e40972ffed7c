package placeholder

import v1 "k8s.io/api/core/v1"

// The Events are about the pod that left, because its tenant cannot see the placeholder. Repeats are folded, so a seat has
// at most one Event of each reason. A seat that ends because its member is back has none: the binding says that already.
// Nor has a promised seat, whose pod may not exist.
const (
	eventSeatKept    = "SeatKept"
	eventSeatExpired = "SeatExpired"
	eventSeatNotKept = "FailedToKeepSeat"

	actionKeep = "KeepSeat"
	actionEnd  = "EndSeat"
)

func (r *Reconciler) recordKept(s *seat) {
	r.record(s, v1.EventTypeNormal, eventSeatKept, actionKeep,
		"A placeholder keeps the room of member %s on node %s from the default scheduler")
}

func (r *Reconciler) recordExpired(s *seat) {
	r.record(s, v1.EventTypeWarning, eventSeatExpired, actionEnd,
		"The room of member %s on node %s is free for other pods, since the member did not return within seatTimeout")
}

func (r *Reconciler) recordOverQuota(s *seat) {
	r.record(s, v1.EventTypeWarning, eventSeatNotKept, actionEnd,
		"The room of member %s on node %s is free for other pods, since the namespace's ResourceQuota has no room for the member")
}

// recordNotKept leaves the error out. It is about Berth's namespace, which the tenant can neither see nor mend.
func (r *Reconciler) recordNotKept(s *seat) {
	r.record(s, v1.EventTypeWarning, eventSeatNotKept, actionKeep,
		"The placeholder for member %s on node %s cannot be written; the controller's log says why")
}

// record takes a format for the member and the node.
func (r *Reconciler) record(s *seat, eventType, reason, action, format string) {
	if s.Promised {
		return
	}
	pod := &v1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: s.Namespace, Name: s.Pod, UID: s.UID}
	r.Recorder.Eventf(pod, nil, eventType, reason, action, format, s.Member, s.Node)
}
