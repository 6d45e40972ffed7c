package moving

import (
	"context"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/state/moves"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func inZones(zones ...string) rig.Config { return rig.Config{Nodes: fixture.Nodes(zones...)} }

func TestASeatIsKeptUntilItsSuccessorTakesIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, threeMembers(), inZones("a", "b", "c", "a", "b"))
	m := s.clear("m")
	s.wantRoom(m, 3)
	s.wantRoom(m, 3)
	if s.writes != 1 {
		t.Errorf("the same answer was written %d times", s.writes)
	}

	clock := s.State.Clock.(*clocktesting.FakePassiveClock)
	s.State.Promises.Tick()
	clock.SetTime(clock.Now().Add(24 * time.Hour))
	s.State.Promises.Tick()
	if s.admits(3, "2") || !s.admits(3, "1") {
		t.Error("a day later, the seat does not keep just the member's 3 CPUs")
	}

	s.enter(m, berth.MoveRebuilding)
	s.giveUp()
	s.wantRoom(m, 3)
	attempt := s.Try(s.successor())
	if attempt.Node != fixture.NodeName(3) || !s.Reserve(attempt).IsSuccess() {
		t.Fatalf("the successor gets %q: %+v", attempt.Node, attempt.Diagnosis)
	}
	if status := s.look(m); s.State.Promises.Count().PlannedSeats != 0 || !moves.HasMessages(&berth.MemberMove{Status: status}) {
		t.Errorf("while the successor is being bound, want no seat and still a promise: %+v", status)
	}

	s.State.Promises.Unreserve(attempt.Pod)
	if _, isSeated := s.State.Promises.MoveSeat(move.KeyOf(m), m.UID); !isSeated {
		t.Error("a failed binding has lost the seat")
	}
}

func TestASeatEndsWhenItsMoveNoLongerWantsIt(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*scene, *berth.MemberMove){
		"deleted": func(s *scene, m *berth.MemberMove) { s.State.Moves.Observe(m, nil) },
		"refused": func(s *scene, m *berth.MemberMove) { s.enter(m, berth.MoveRefused) },
		"undoing": func(s *scene, m *berth.MemberMove) { s.enter(m, berth.MoveUndoing) },
		"no longer cleared": func(s *scene, m *berth.MemberMove) {
			s.edit(m, func(status *berth.MemberMoveStatus) { status.Conditions = nil })
		},
	} {
		s := newScene(t, threeMembers(), inZones("a", "b", "c", "a"))
		m := s.clear("m")
		s.wantRoom(m, 3)
		end(s, m)
		status := s.look(m)
		if !s.admits(3, "4") || len(s.State.Ledger.InFlight()) > 0 || moves.HasMessages(&berth.MemberMove{Status: status}) {
			t.Errorf("%s: room is still kept or promised: %+v, %v", name, status, s.State.Ledger.InFlight())
		}
	}
}

func TestASuccessorGoesOnlyWhereItsGroupSurvivesNoLess(t *testing.T) {
	t.Parallel()
	config := inZones("a", "b", "c", "b")
	// Without caps, only the comparison keeps it from zone b.
	config.Policy.Enforcement = berth.EnforcementPreferred
	s := newScene(t, threeMembers(), config)
	s.wantNoRoom(s.clear("m"), "3 "+refusal.SummarySurvivesLess, "1 "+refusal.SummaryNoDestination)
}

func TestALostMemberGoesByTheNormalRule(t *testing.T) {
	t.Parallel()
	config := inZones("a", "b", "c", "b")
	s := newScene(t, threeMembers(), config)
	m := s.clear("m", func(m *berth.MemberMove) { m.Status.Lost = true })
	s.deletePod(s.pod())
	s.wantRoom(m, 0) // A new node may have the name of the one that was lost.
	s.RemoveNode(config.Nodes[0])
	s.wantNoRoom(m, "waits for a node in zone a")
}

func TestADestinationDoesNotLoosenTheCaps(t *testing.T) {
	t.Parallel()
	s := newScene(t, threeMembers(), inZones("a", "a", "b", "b", "c"))
	m := s.clear("m", toZone("b"))
	s.wantNoRoom(m, "zone b already holds 1 of 3", "with topology.kubernetes.io/zone in (b)")
	s.State.Moves.Observe(m, nil)
	s.wantRoom(s.clear("anywhere"), 4)
}

func TestAMoveTakesOnlyFreeRoom(t *testing.T) {
	t.Parallel()
	set := threeMembers()
	s := newScene(t, set, inZones("a", "b", "c", "a"))
	s.pod().Spec.Priority = new(int32(1000))
	filler := s.Fill(fixture.NodeName(3))
	m := s.clear("m")
	s.wantNoRoom(m, "1 Insufficient cpu")
	s.deletePod(filler)
	s.wantRoom(m, 3)
}

func TestTheSuccessorHasTheTemplatesSizeAndNotTheOldPodAgainstIt(t *testing.T) {
	t.Parallel()
	set := threeMembers()
	set.Spec.Template.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{
			{TopologyKey: v1.LabelTopologyZone, LabelSelector: &metav1.LabelSelector{}},
		},
	}}
	s := newScene(t, set, inZones("a", "b", "c", "a"))
	claims, _ := s.State.Objects.ClaimsOf(s.pod())
	claims[0].Spec.Resources.Requests = v1.ResourceList{v1.ResourceStorage: resource.MustParse("50Gi")}
	s.wantRoom(s.clear("m"), 3)
	if got := s.State.Ledger.InFlight()[fixture.LocalClass]; got != 6<<30 {
		t.Errorf("the seat keeps %d bytes, want 6Gi", got)
	}
}

func TestAGoodSeatStaysAndABadOneIsReplaced(t *testing.T) {
	t.Parallel()
	config := inZones("a", "b", "c", "a", "a")
	s := newScene(t, threeMembers(), config)
	s.Run(fixture.Pod("neighbour", "1"), fixture.NodeName(4))
	// The fuller node is not the one that a new plan would take.
	m := s.clear("m", func(m *berth.MemberMove) { m.Status.To = fixture.NodeName(4) })
	s.wantRoom(m, 4)

	s.RemoveNode(config.Nodes[4])
	s.wantRoom(m, 3)
	held := meta.FindStatusCondition(s.look(m).Conditions, berth.ConditionRoomHeld)
	if !strings.Contains(held.Message, "since node "+fixture.NodeName(4)) {
		t.Errorf("%q does not say that the seat has moved", held.Message)
	}
}

func TestOnlyTheNewestMoveOfAMemberHasRoom(t *testing.T) {
	t.Parallel()
	s := newScene(t, threeMembers(), inZones("a", "b", "c", "a"))
	older := s.clear("z", func(m *berth.MemberMove) { m.CreationTimestamp = metav1.NewTime(time.Now().Add(-time.Hour)) })
	s.wantRoom(older, 3)
	newer := s.clear("a")
	s.wantNoRoom(older, "MemberMove a, which is newer")
	s.wantRoom(newer, 3)
}

func TestAMemberIsHeldToItsQuotaOnce(t *testing.T) {
	t.Parallel()
	for limit, fits := range map[string]bool{"9": true, "8": false} {
		config := inZones("a", "b", "c", "a")
		hard := v1.ResourceList{v1.ResourceRequestsCPU: resource.MustParse(limit)}
		config.Objects = []runtime.Object{&v1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "quota"},
			Spec:       v1.ResourceQuotaSpec{Hard: hard},
		}}
		s := newScene(t, threeMembers(), config)
		m := s.clear("m")
		s.wantRoom(m, 3)
		s.deletePod(s.pod())
		if fits {
			s.wantRoom(m, 3)
			continue
		}
		// The quotas are listed in the background.
		s.must(wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			return s.look(m).To == "", nil
		}))
		s.wantNoRoom(m, "ResourceQuota")
	}
}

func TestSteeredWaitsForTheMarksAndForAPodThatIsBeingBound(t *testing.T) {
	t.Parallel()
	s := newScene(t, threeMembers(), inZones("a", "b", "c", "a"))
	m := s.clear("m")
	isSteered := func() bool { return meta.IsStatusConditionTrue(s.look(m).Conditions, berth.ConditionSteered) }
	s.enter(m, berth.MoveReleasing)
	if isSteered() {
		t.Fatal("it is steered before any claim is marked")
	}

	claims, _ := s.State.Objects.ClaimsOf(s.pod())
	s.deletePod(s.pod())
	pod, _ := fixture.Member(s.set, 0)
	attempt := s.Try(s.Add(pod))
	s.Reserve(attempt)
	metav1.SetMetaDataAnnotation(&claims[0].ObjectMeta, move.AnnotationMark, "m")
	if isSteered() {
		t.Fatal("it is steered while a pod is on its way to the old claim")
	}
	s.State.Promises.Unreserve(pod)
	if !isSteered() {
		t.Fatal("it is not steered")
	}
	s.enter(m, berth.MoveWaiting)
	if isSteered() {
		t.Error("it is still steered after a setback")
	}
}

func TestAMarkedClaimHoldsItsPodWithoutAnyMoveInSight(t *testing.T) {
	t.Parallel()
	s := newScene(t, threeMembers(), inZones("a", "b", "c"))
	claims, _ := s.State.Objects.ClaimsOf(s.pod())
	metav1.SetMetaDataAnnotation(&claims[0].ObjectMeta, move.AnnotationMark, "m")
	s.deletePod(s.pod())
	s.Fill(fixture.NodeName(0))
	pod, _ := fixture.Member(s.set, 0)
	pod.Spec.Priority = new(int32(1000))

	attempt := s.Try(s.Add(pod))
	_, isMarked := attempt.Candidate.Refusal().(refusal.ClaimMarked)
	if cleared, _ := s.PostFilter(attempt); !isMarked || cleared != "" {
		t.Errorf("it is refused with %v, and preempts on %q", attempt.Candidate.Refusal(), cleared)
	}
}

func TestASuccessorWaitsRatherThanReturn(t *testing.T) {
	t.Parallel()
	s := newScene(t, threeMembers(), inZones("a", "b", "c", "a"))
	m := s.clear("m")
	s.enter(m, berth.MoveStalled)
	s.giveUp()
	s.Fill(fixture.NodeName(3))

	attempt := s.Try(s.successor())
	_, status := s.PostFilter(attempt)
	if attempt.Node != "" || !strings.Contains(status.Message(), "MemberMove m allows only a node other than "+fixture.NodeName(0)) {
		t.Errorf("it gets %q, and is told %q", attempt.Node, status.Message())
	}
}

func TestAMoveWithoutRoomAsksForANodeInItsDestination(t *testing.T) {
	t.Parallel()
	config := inZones("a", "b", "c")
	config.Custom = []*unstructured.Unstructured{{Object: map[string]any{
		"apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
		"metadata": map[string]any{
			"namespace": "berth-system", "name": demand.Lease, "annotations": map[string]any{demand.LeaseAutoscaler: "Karpenter"},
		},
		"spec": map[string]any{"renewTime": time.Now().Format(metav1.RFC3339Micro)},
	}}}
	s := newScene(t, threeMembers(), config)
	m := s.clear("m", func(m *berth.MemberMove) { m.Spec.To = move.SelectorOf(map[string]string{"pool": "new"}) })
	s.wantNoRoom(m)
	wanted := meta.FindStatusCondition(s.look(m).Conditions, moves.ConditionWanted)
	if wanted == nil || s.writes != 1 {
		t.Fatalf("after %d writes the request is %+v", s.writes, wanted)
	}

	request, _ := demand.ParseRequest(wanted.Message)
	if want := request.Wants[0]; want.Pod != "db-0" || want.Returns || request.Placed != 3 {
		t.Errorf("the request is %+v", request)
	}
	matches := demand.AllOf(request.Wants[0].Requires...).Matcher()
	for _, c := range []struct {
		zone, pool string
		want       bool
	}{{"a", "new", true}, {"d", "new", true}, {"a", "old", false}, {"b", "new", false}} {
		node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1.LabelTopologyZone: c.zone, "pool": c.pool}}}
		if matches(node) != c.want {
			t.Errorf("%+v: the request is %s", c, wanted.Message)
		}
	}
}
