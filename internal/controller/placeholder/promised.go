package placeholder

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
)

// A promised seat is for a member that has not been on its node yet. The scheduler announces it on a pod of the same
// database, and the seat outlasts that pod, which may be a bootstrap Job's.

// hear notes the seats of a pod's announcement, if that is new.
func (o *podObserver) hear(key group.Key, before, after *v1.Pod) {
	if !isNewlyAnnounced(before, after) || !o.Groups.Settings.Serves(after.Spec.SchedulerName) {
		return
	}
	announcement, found := room.AnnouncedOn(after)
	if !found {
		return
	}
	timeout := o.Groups.Settings.SeatTimeout
	began := o.Clock.Now()
	if before == nil && announcement.At.Before(began) {
		began = announcement.At // A restart of the controller gives it no new time.
	}
	for _, promise := range announcement.Promises {
		s := promisedSeat(key, promise, after.Spec.SchedulerName, began.Add(timeout))
		o.logger.V(4).Info("Noting a promise", "pod", s.podName(), "group", key, "node", s.Node, "ended", announcement.Ended)
		if announcement.Ended {
			o.memory.end(s, endingWithdrawn, timeout)
		} else {
			o.memory.note(s)
		}
	}
	o.databases.Enqueue(key)
}

// isNewlyAnnounced is false of a pod that was bound when the controller first saw it. The members that it speaks of may
// have come and gone since, and those that have not have their placeholders.
func isNewlyAnnounced(before, after *v1.Pod) bool {
	if after == nil {
		return false
	}
	if before == nil {
		return after.Spec.NodeName == ""
	}
	_, was := podutil.GetPodCondition(&before.Status, room.ConditionPromised)
	_, is := podutil.GetPodCondition(&after.Status, room.ConditionPromised)
	return is != nil && !equality.Semantic.DeepEqual(was, is)
}

func promisedSeat(key group.Key, promise room.Promise, scheduler string, expires time.Time) *seat {
	return &seat{
		Namespace:     key.Namespace,
		Kind:          key.Kind,
		Group:         key.Name,
		Member:        promise.Member,
		Pod:           promise.Pod,
		UID:           promise.ID(key.String()),
		Node:          promise.Node,
		Promised:      true,
		Expires:       expires.UTC(),
		requests:      promise.Requests,
		priorityClass: promise.PriorityClass,
		scheduler:     scheduler,
	}
}

// isUnnamed reports whether a seat is promised to a member that only a declared size stands for.
func (s *seat) isUnnamed() bool { return s.Promised && group.Unnamed(s.Member) }

// promiseHasExpired never stops the clock, which would cost a write for every new member. But the seat outlasts its time
// while the member's volume is on the node and its pod waits, charged to the tenant's quota.
func (r *Reconciler) promiseHasExpired(member *group.Member, s *seat, now time.Time) bool {
	paidFor := member.Pin.Node == s.Node && r.isWaitedFor(member, s)
	return !now.Before(s.Expires) && !paidFor
}

// decideUnnamed takes unnamed seats newest first, and keeps one for each member that has no place. It cannot go by names:
// a member gets one with its pod, and which seat it takes is known only once the scheduler announces that.
func (r *Reconciler) decideUnnamed(db *group.Database, seats []*seat, seated sets.Set[*group.Member], now time.Time) []decision {
	vacancies := 0
	for _, member := range db.Members {
		hasPlace := member.Node != "" || member.Pin.Pinned() || seated.Has(member)
		isBerths := member.Pod == nil || r.Groups.Settings.Serves(member.Pod.Spec.SchedulerName)
		if isBerths && !hasPlace {
			vacancies++
		}
	}
	var decisions []decision
	for _, s := range seats {
		d := decision{seat: s}
		switch {
		case !now.Before(s.Expires):
			d.ending = endingExpired
		case vacancies == 0:
			d.ending = endingNoMember
		default:
			vacancies--
		}
		decisions = append(decisions, d)
	}
	return decisions
}
