package placeholder

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
)

// recall notes the departures of the members that left before this process started. It runs once, on every replica, when
// the caches have synced.
func (r *Reconciler) recall(ctx context.Context) {
	for _, key := range r.Groups.Index.Keys() {
		db := r.Groups.Database(key)
		seated := sets.New[string]()
		for _, s := range r.seatsOf(key) {
			if s.Move == "" {
				seated.Insert(s.Pod)
			}
		}
		for _, member := range db.Members {
			s := r.recalled(db, member)
			if s == nil || seated.Has(s.Pod) || r.hasSeatOnClaims(s) {
				continue
			}
			klog.FromContext(ctx).V(4).Info("Noting a departure", "controller", name, "pod", s.podName(), "group", key, "node", s.Node,
				"reason", "the member left before the controller started")
			r.memory.note(s)
		}
	}
	// The replica may have become the leader while this ran.
	r.databases.EnqueueAll()
}

func (r *Reconciler) hasSeatOnClaims(s *seat) bool {
	hasSeat := func(claim string) bool { return len(work{Reconciler: r}.OnClaim(claim)) > 0 }
	return slices.ContainsFunc(s.claimKeys(), hasSeat)
}

// recalled returns the seat of a member that left while nobody was watching, or nil if its size is not known.
func (r *Reconciler) recalled(db *group.Database, member *group.Member) *seat {
	hasDataOnOneNode := member.Pin.Node != "" && member.Pin.Claim.Status.Phase == v1.ClaimBound
	if member.Node != "" || !hasDataOnOneNode {
		return nil
	}
	note, known := room.NoteOn(r.Groups.Index.Volume(member.Pin.Claim.Spec.VolumeName), member.Pin.Claim)
	if !known {
		note, known = likeSiblings(db, member)
	}
	if !known {
		return nil
	}

	s := &seat{
		Namespace: db.Key.Namespace,
		Kind:      db.Key.Kind,
		Group:     db.Key.Name,
		Member:    member.Name,
		Pod:       member.PodName(),
		// The pod's UID is not known. The claim's is the same for every replica, so they all name the same placeholder.
		UID:           member.Pin.Claim.UID,
		Node:          member.Pin.Node,
		Claims:        ownClaims(member.Claims),
		Absent:        true,
		Expires:       r.Clock.Now().Add(r.Groups.Settings.SeatTimeout).UTC(),
		requests:      note.Requests,
		priorityClass: note.PriorityClass,
		// Only Berth writes a note.
		scheduler: r.Groups.Settings.Configuration.Profiles[0].SchedulerName,
	}
	if set := member.StatefulSet(); set != nil {
		s.Set = set.Name
		s.scheduler = set.Spec.Template.Spec.SchedulerName
	}
	return s
}

// likeSiblings stands in for the note of a member that Berth has never bound. Its size is known only if it is the one member
// missing from a StatefulSet that is not being rolled out: it then had what the others have.
func likeSiblings(db *group.Database, member *group.Member) (note room.Note, known bool) {
	set := member.StatefulSet()
	if set == nil || !rolledOut(set) {
		return room.Note{}, false
	}
	siblings, allRunning := siblingPods(db, member)
	if !allRunning || len(siblings) == 0 {
		return room.Note{}, false
	}
	note = room.NewNote(siblings[0], member.Pin.Claim)
	for _, sibling := range siblings[1:] {
		note.Requests = least(note.Requests, room.Admitted(sibling))
	}
	return note, true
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
