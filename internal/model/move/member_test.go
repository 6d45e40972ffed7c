package move_test

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func nameOf(m *group.Member) string {
	if m == nil {
		return ""
	}
	return m.Name
}

func TestAMemberIsFoundByItsPodsNameOrElseItsOwn(t *testing.T) {
	s := newStage(t, 3)
	all(operated(rebuilds), noPod(2))(s)
	s.pods[0].Name = "db-0-join"
	db := s.scene().Database
	for pod, want := range map[string]string{"db-0-join": "db-0", "db-0": "db-0", "db-1": "db-1", "db-2": "db-2", "db-3": "", "": ""} {
		if got := nameOf(move.MemberOfPod(db, pod)); got != want {
			t.Errorf("%q: got %q, want %q", pod, got, want)
		}
	}
}

func TestAMoveIsBoundToTheClaimsThatOutlastThePod(t *testing.T) {
	s := newStage(t, 3)
	scratch(1)(s)
	log := s.mount(1, "a-log")
	log.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Name: "db", Controller: new(true)}}
	_, member := s.member()

	claims := move.ClaimsOf(member)
	slices.Reverse(claims)
	got := move.Identify(claims)

	want := []berth.MovedClaim{
		{Name: "a-log", UID: log.UID, Volume: log.Spec.VolumeName},
		{Name: "data-db-1", UID: s.claims[1].UID, Volume: s.volumes[1].Name},
	}
	if !slices.Equal(got, want) || !slices.Equal(move.Identify(move.ClaimsOf(member)), want) {
		t.Errorf("got %v, want %v", got, want)
	}
	namesake := log.DeepCopy()
	namesake.UID = "later"
	if !move.IsAmong(log, got) || move.IsAmong(namesake, got) {
		t.Error("a claim is not told from a later one of its name")
	}
}

func TestTheSuccessorIsTheMemberThatCameInPlaceOfTheOneThatLeft(t *testing.T) {
	newClaim := func(s *stage) { s.claims[1].UID = "later" }
	gone := all(noPod(1), noClaim(1))
	// comes adds one of the members that are held back while the move begins.
	comes := func(i int) func(*stage) { return func(s *stage) { s.Claims = append(s.Claims, s.claims[i]) } }
	comesWithoutClaim := func(s *stage) { s.Pods = append(s.Pods, s.pods[3]) }
	awaited := func(phase berth.MovePhase, edit func(*berth.MemberMove)) func(*stage) {
		return func(s *stage) {
			rival := s.addMove("db-0", phase)
			rival.Status.Successor = "db-3"
			edit(rival)
		}
	}
	asItIs := func(*berth.MemberMove) {}
	for name, c := range map[string]struct {
		before, after func(*stage)
		want          string
	}{
		"it still has its claim":       {before: all(), after: noPod(1)},
		"it still has one of two":      {before: func(s *stage) { s.mount(1, "log") }, after: newClaim},
		"its set has a vacancy":        {before: all(), after: gone, want: "db-1"},
		"its set has made a new claim": {before: all(), after: newClaim, want: "db-1"},
		"its set has grown meanwhile":  {before: all(), after: all(gone, comes(3), func(s *stage) { *s.set.Spec.Replicas++ }), want: "db-1"},
		"it was only evicted":          {before: zonal(1), after: noPod(1), want: "db-1"},
		"its operator has made none":   {before: operated(rebuilds), after: gone},
		"one of the same name":         {before: operated(rebuilds), after: all(newClaim, comes(3)), want: "db-1"},
		"one of the same name, after another was on record": {
			before: operated(rebuilds), want: "db-1",
			after: all(newClaim, comes(3), func(s *stage) { s.move.Status.Successor = "db-3" }),
		},
		"one of another name":          {before: operated(rebuilds), after: all(gone, comes(3)), want: "db-3"},
		"beside the member's last pod": {before: operated(rebuilds), after: all(noClaim(1), comes(3)), want: "db-3"},
		"one that has no claim yet":    {before: operated(rebuilds), after: all(gone, comesWithoutClaim)},
		"one that another move awaits": {before: operated(rebuilds), after: all(gone, comes(3), awaited(berth.MoveStalled, asItIs))},
		"the one after that": {
			before: operated(rebuilds), want: "db-4",
			after: all(gone, comes(3), comes(4), awaited(berth.MoveStalled, asItIs)),
		},
		"one that an ended move had": {before: operated(rebuilds), after: all(gone, comes(3), awaited(berth.MoveUndone, asItIs)), want: "db-3"},
		"one that the move itself awaits": {
			before: operated(rebuilds), want: "db-3",
			after: all(gone, comes(3), awaited(berth.MoveRebuilding, func(m *berth.MemberMove) { m.UID = "ours" })),
		},
		"one whose namesake another database awaits": {
			before: operated(rebuilds), want: "db-3",
			after: all(gone, comes(3), awaited(berth.MoveRebuilding, func(m *berth.MemberMove) { m.Status.Group = "web" })),
		},
		"the one on record": {
			before: operated(rebuilds), want: "db-4",
			after: all(gone, comes(3), comes(4), func(s *stage) { s.move.Status.Successor = "db-4" }),
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 5)
			*s.set.Spec.Replicas = 3
			all(c.before, noPod(3), noClaim(3), noPod(4), noClaim(4))(s)
			s.bindMove()

			c.after(s)

			if got := nameOf(move.Successor(s.scene().Database, s.move, s.around.Moves)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestSiblingsAreListedOnlyWhereTheSuccessorMayHaveAnotherName(t *testing.T) {
	s := newStage(t, 4)
	scene, member := s.member()
	if got := move.SiblingsOf(scene.Database, member); got != nil {
		t.Errorf("a member of a StatefulSet has %v", got)
	}
	all(operated(rebuilds), noPod(3), noClaim(3))(s)
	scene, member = s.member()
	if got, want := move.SiblingsOf(scene.Database, member), []string{"db-0", "db-2"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
