package placeholder

import v1 "k8s.io/api/core/v1"

// The Events are about the pod that left, because its tenant cannot see the placeholder. Repeats are folded, so a seat has
// at most one Event of each reason. A seat that ends because its member is back has none: the binding says that already.
const (
	eventSeatKept    = "SeatKept"
	eventSeatExpired = "SeatExpired"
	eventSeatNotKept = "FailedToKeepSeat"

	actionKeep = "KeepSeat"
	actionEnd  = "EndSeat"
)

func (r *Reconciler) recordKept(s *seat) {
	r.Recorder.Eventf(s.podReference(), nil, v1.EventTypeNormal, eventSeatKept, actionKeep,
		"A placeholder keeps the room of member %s on node %s from the default scheduler", s.Member, s.Node)
}

func (r *Reconciler) recordExpired(s *seat) {
	r.Recorder.Eventf(s.podReference(), nil, v1.EventTypeWarning, eventSeatExpired, actionEnd,
		"The room of member %s on node %s is free for other pods, since the member did not return within seatTimeout", s.Member, s.Node)
}

// recordNotKept leaves the error out. It is about Berth's namespace, which the tenant can neither see nor mend.
func (r *Reconciler) recordNotKept(s *seat) {
	r.Recorder.Eventf(s.podReference(), nil, v1.EventTypeWarning, eventSeatNotKept, actionKeep,
		"The placeholder for member %s on node %s cannot be written; the controller's log says why", s.Member, s.Node)
}

func (s *seat) podReference() *v1.ObjectReference {
	return &v1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: s.Namespace, Name: s.Pod, UID: s.UID}
}
