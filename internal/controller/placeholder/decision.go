package placeholder

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
)

// ending is why a seat gets no placeholder, in words for the log.
type ending string

const (
	notEnding            ending = ""
	endingNoMember       ending = "the pod is no member of the database"
	endingSuperseded     ending = "the member has had a later pod"
	endingLost           ending = "the member is lost"
	endingNotPinned      ending = "the member is not pinned to the node"
	endingBerthIsDefault ending = "Berth is the default scheduler"
	endingBound          ending = "the member is bound"
	endingOtherScheduler ending = "the member is for another scheduler"
	endingExpired        ending = "the seat has expired"
	endingWithdrawn      ending = "the scheduler has withdrawn its promise"
	endingOverQuota      ending = "the namespace's quota has no room for it"
	endingMoveIsOver     ending = "its move no longer holds the room"
	endingTakenOver      ending = "its move's successor has a seat of its own"
)

// decision says whether a seat is kept.
type decision struct {
	seat   *seat
	ending ending
}

func (d decision) keeps() bool { return d.ending == notEnding }

// isFinal reports whether the seat must be forgotten. A superseded one would be the member's last again once the later one is
// forgotten, and a promise that has been met would come back when its member leaves.
func (d decision) isFinal() bool {
	promiseIsOver := d.seat.Promised && (d.ending == endingBound || d.ending == endingExpired)
	return d.ending == endingSuperseded || promiseIsOver
}

// endingOf returns why a member's last seat is not kept, or notEnding. If the member needs the seat, this runs its clock.
func (r *Reconciler) endingOf(member *group.Member, s *seat, now time.Time) ending {
	next := successor(member, s)
	mayYetBePinned := s.Promised && member.Pin.Node == ""
	switch {
	case member.Lost:
		return endingLost
	case member.Pin.Node != s.Node && !mayYetBePinned:
		return endingNotPinned
	case r.Groups.Settings.Serves(v1.DefaultSchedulerName):
		return endingBerthIsDefault
	case r.stays(next) && next.Spec.NodeName != "":
		return endingBound
	case !r.returnsThroughBerth(member, s):
		// A placeholder would keep a member of the default scheduler from its own data.
		return endingOtherScheduler
	case s.Promised && r.promiseHasExpired(member, s, now):
		return endingExpired
	case s.Promised:
		return notEnding
	}
	expired := s.advance(now, r.Groups.Settings.SeatTimeout, r.absent(s), r.stopped(member, s))
	if expired {
		return endingExpired
	}
	return notEnding
}

// returnsThroughBerth reports whether Berth is to schedule a member's next pod. Once that pod exists, it alone tells.
// Until then it is enough that the pod that left was Berth's, or that the member's template is.
func (r *Reconciler) returnsThroughBerth(member *group.Member, s *seat) bool {
	serves := r.Groups.Settings.Serves
	next := successor(member, s)
	if next != nil {
		return serves(next.Spec.SchedulerName)
	}
	// A placeholder does not record its pod's scheduler. That it exists shows that the member was taken for Berth's.
	if s.placeholder != nil || serves(s.scheduler) {
		return true
	}
	set := member.StatefulSet()
	return set != nil && serves(set.Spec.Template.Spec.SchedulerName)
}

// hasLaterPod reports whether a node has admitted another of the member's pods than a seat's. If that one is terminating,
// its own departure may be yet to be noted, since the index is ahead of the handlers.
func hasLaterPod(member *group.Member, s *seat) bool {
	return admitted(member.Pod) && member.Pod.UID != s.UID
}

// successor returns the pod that has come in place of a seat's, or nil. One that is being deleted will not take the seat.
func successor(member *group.Member, s *seat) *v1.Pod {
	if member.Pod == nil || member.Pod.UID == s.UID || member.Pod.DeletionTimestamp != nil {
		return nil
	}
	return member.Pod
}

// absent reports whether a seat's pod has given up its room. A pod that is terminating has not.
func (r *Reconciler) absent(s *seat) bool {
	pod := r.Groups.Index.Pod(s.Namespace, s.Pod)
	return pod == nil || pod.UID != s.UID || group.Finished(pod)
}

// stopped reports whether time does not count against a seat: its node is being serviced, its pod still bootstraps, or its member
// waits for it.
func (r *Reconciler) stopped(member *group.Member, s *seat) bool {
	node := r.Groups.Node(s.Node)
	beingServiced := node != nil && !topology.InService(node)
	return beingServiced || r.isAhead(s) || r.isWaitedFor(member, s)
}

// isWaitedFor reports whether a seat's member is back, with a pod that is charged to the tenant's quota for as much as the
// seat keeps. One that its node could never take does not count, or it would close that node for ever.
func (r *Reconciler) isWaitedFor(member *group.Member, s *seat) bool {
	next := successor(member, s)
	if next == nil || !covers(next, s) {
		return false
	}
	node := r.Groups.Node(s.Node)
	if node == nil {
		return true
	}
	admits := r.Groups.Fleet().Admitting(next, nil)
	return admits(node) && !exceeds(next, node)
}
