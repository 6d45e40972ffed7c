package placeholder

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/group"
)

// recall notes the departures of the members that left before this process started. It runs once, on every replica, when
// the caches have synced.
func (r *Reconciler) recall(ctx context.Context) {
	for _, key := range r.Groups.Index.Keys() {
		db := r.Groups.Database(key)
		for _, member := range db.Members {
			s := inferred(db, member, r.Clock.Now().Add(r.Groups.Settings.SeatTimeout))
			if s == nil || r.hasSeat(key, s.Pod) {
				continue
			}
			klog.FromContext(ctx).V(4).Info("Noting a departure", "controller", name, "pod", s.podName(), "group", key, "node", s.Node,
				"reason", "the pod is missing from its StatefulSet")
			r.departures.note(s)
		}
	}
	// The replica may have become the leader while this ran.
	r.databases.EnqueueIn(metav1.NamespaceAll)
}

func (r *Reconciler) hasSeat(key group.Key, pod string) bool {
	return slices.ContainsFunc(r.seatsOf(key), func(s *seat) bool { return s.Pod == pod })
}

// inferred returns the seat of a member that left while nobody was watching, or nil. Its size is known only if it is the
// one member missing from a StatefulSet that is not being rolled out: it then had what the others have.
func inferred(db *group.Database, member *group.Member, expires time.Time) *seat {
	set := member.StatefulSet()
	if set == nil || !rolledOut(set) {
		return nil
	}
	hasDataOnOneNode := member.Pin.Node != "" && member.Pin.Claim.Status.Phase == v1.ClaimBound
	if member.Node != "" || !hasDataOnOneNode {
		return nil
	}
	siblings, allRunning := siblingPods(db, member)
	if !allRunning || len(siblings) == 0 {
		return nil
	}

	s := newSeat(group.Identity{Key: db.Key, Member: member.Name}, siblings[0], expires)
	s.Pod = member.PodName()
	// The pod's UID is not known. The claim's is the same for every replica, so they all name the same placeholder.
	s.UID = member.Pin.Claim.UID
	s.Node = member.Pin.Node
	s.Absent = true
	for _, sibling := range siblings[1:] {
		s.requests = least(s.requests, granted(sibling))
	}
	return s
}

// rolledOut reports whether all of a set's pods are of its present template.
func rolledOut(set *appsv1.StatefulSet) bool {
	return set.Status.ObservedGeneration == set.Generation && set.Status.CurrentRevision == set.Status.UpdateRevision
}

// siblingPods returns the pods of the other members of a member's StatefulSet, if each of them has one that runs.
func siblingPods(db *group.Database, member *group.Member) (pods []*v1.Pod, allRunning bool) {
	for _, other := range db.Members {
		if other == member || other.StatefulSet() != member.StatefulSet() {
			continue
		}
		if other.Pod == nil || other.Pod.Status.Phase != v1.PodRunning {
			return nil, false
		}
		pods = append(pods, other.Pod)
	}
	return pods, true
}
