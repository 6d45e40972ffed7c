package move_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestOfTheMovesOfOneMemberTheNewestThatWantsRoomCounts(t *testing.T) {
	s := newStage(t, 3)
	add := func(name, member string, phase berth.MovePhase, created int64) *berth.MemberMove {
		m := s.addMove(member, phase)
		m.Name = name
		m.CreationTimestamp = metav1.Unix(created, 0)
		return m
	}
	add("z", "db-1", berth.MoveStalled, 1)
	newest := add("b", "db-1", berth.MoveReleasing, 2)
	add("a", "db-1", berth.MoveReleasing, 2)
	add("waiting", "db-1", berth.MoveWaiting, 3)
	add("another member's", "db-0", berth.MoveReleasing, 3)
	undoing := add("undoing", "db-2", berth.MoveUndoing, 3)
	undoing.Status.Successor = "db-3"

	if got := move.Counting(s.around.Moves, "db-1"); got != newest || move.Counting(s.around.Moves, "db-2") != nil {
		t.Errorf("got %v", got)
	}
	for member, want := range map[string]*berth.MemberMove{"db-1": nil, "db-2": undoing, "db-3": undoing} {
		if got := move.Undoing(s.around.Moves, member); got != want {
			t.Errorf("%s is being given its volumes by %v, want %v", member, got, want)
		}
	}
}

func TestASuccessorIsSteeredUntilItHasArrivedOrHasNoChoice(t *testing.T) {
	enter := func(phase berth.MovePhase) func(*stage) { return func(s *stage) { s.move.Status.Phase = phase } }
	newClaim := func(s *stage) { s.claims[1].UID = "later" }
	unbound := func(i int) func(*stage) {
		return func(s *stage) {
			s.claims[i].Spec.VolumeName = ""
			s.claims[i].Status.Phase = v1.ClaimPending
		}
	}
	newPod := all(pending(1, 0), func(s *stage) { s.pods[1].UID = "later" })
	empty := all(newClaim, unbound(1), newPod)
	on := func(node int) func(*stage) { return func(s *stage) { s.pods[1].Spec.NodeName = s.nodes[node].Name } }
	going := func(s *stage) { s.claims[1].DeletionTimestamp = new(metav1.NewTime(now)) }
	newcomer := all(unbound(3), func(s *stage) { s.Claims = append(s.Claims, s.claims[3]) })
	newer := func(s *stage) { s.addMove("db-1", berth.MoveReleasing).Status.Claims = move.Identify(s.claims[1:2]) }
	onlyNode := noNode(4)
	for name, c := range map[string]struct {
		// The move is Rebuilding between the two changes. Without before it rebuilds a member of a StatefulSet.
		before, after         func(*stage)
		coming                string
		hasArrived, isSteered bool
	}{
		"nothing is released yet":      {before: zonal(1), after: enter(berth.MoveWaiting)},
		"it has its old claim":         {after: newPod},
		"it has a new one":             {after: empty, coming: "db-1", isSteered: true},
		"and has stalled":              {after: all(empty, enter(berth.MoveStalled)), coming: "db-1", isSteered: true},
		"and is being undone":          {after: all(empty, enter(berth.MoveUndoing)), coming: "db-1"},
		"and a newer move counts":      {after: all(empty, newer), coming: "db-1"},
		"its new volume is local":      {after: all(newClaim, newPod), coming: "db-1", hasArrived: true},
		"its new volume is zonal":      {after: all(newClaim, newPod, zonal(1)), coming: "db-1", isSteered: true},
		"it has a node":                {after: all(empty, on(4)), coming: "db-1", hasArrived: true, isSteered: true},
		"none has come":                {before: operated(rebuilds), after: all(noPod(1), noClaim(1))},
		"one comes as the claims go":   {before: operated(rebuilds), after: all(going, newcomer), coming: "db-3", isSteered: true},
		"one comes while they stay":    {before: operated(rebuilds), after: newcomer},
		"it is yet to be evicted":      {before: zonal(1), after: all(), coming: "db-1", isSteered: true},
		"it is evicted":                {before: zonal(1), after: newPod, coming: "db-1", isSteered: true},
		"it has data, and has stalled": {before: zonal(1), after: all(newPod, enter(berth.MoveStalled)), coming: "db-1"},
		"its zone has one node left":   {before: zonal(1), after: all(newPod, onlyNode), coming: "db-1", isSteered: true},
		"it is back where it was":      {before: zonal(1), after: all(newPod, on(1)), coming: "db-1", hasArrived: true, isSteered: true},
		"it restarted there": {
			before: zonal(1), after: all(newPod, on(1), enter(berth.MoveReleasing)), coming: "db-1", isSteered: true,
		},
		"it is elsewhere, and early": {
			before: zonal(1), after: all(newPod, on(4), enter(berth.MoveReleasing)), coming: "db-1", hasArrived: true, isSteered: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 4)
			*s.set.Spec.Replicas = 3
			s.pods[1].UID = "first"
			if c.before != nil {
				c.before(s)
			}
			all(noPod(3), noClaim(3), enter(berth.MoveRebuilding))(s)
			s.bindMove()
			s.move.Status.Evicted = s.pods[1].UID
			s.around.Moves = append(s.around.Moves, s.move)

			c.after(s)

			db := s.scene().Database
			coming := move.Coming(db, s.move, s.around.Moves)
			if nameOf(coming) != c.coming || move.HasArrived(s.move, coming) != c.hasArrived {
				t.Errorf("%q is coming, and has arrived: %t", nameOf(coming), move.HasArrived(s.move, coming))
			}
			for _, db.Subject = range db.Members {
				want := c.isSteered && db.Subject == coming
				if got := move.Steering(db, s.around.Moves) == s.move; got != want {
					t.Errorf("%s is steered: got %t, want %t", db.Subject.Name, got, want)
				}
			}
		})
	}
}

func TestOneMarkedClaimAmongSeveralIsFound(t *testing.T) {
	s := newStage(t, 3)
	marked(1)(s)
	if move.FirstMarked(s.claims) != s.claims[1] || move.FirstMarked(s.claims[2:]) != nil {
		t.Errorf("got %v and %v", move.FirstMarked(s.claims), move.FirstMarked(s.claims[2:]))
	}
}
