package moving

import (
	"context"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/scheduler/state/moves"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// scene is a scheduler with the set db, whose members run on the first nodes. Each node has 4 CPUs and 10Gi of disk. The test has
// the moves looked at, and no worker runs.
type scene struct {
	*rig.Rig
	t     *testing.T
	mover *mover
	set   *appsv1.StatefulSet
	// writes counts those of a status.
	writes int
}

func threeMembers() *appsv1.StatefulSet { return fixture.StatefulSet("db", 3, "3", "6Gi") }

func newScene(t *testing.T, set *appsv1.StatefulSet, config rig.Config) *scene {
	t.Helper()
	config.Objects = append(config.Objects, set)
	config.Disk = "10Gi"
	s := &scene{Rig: rig.New(t, config), t: t, set: set}
	var err error
	s.mover, err = newMover(s.Context(), s.Scheduler, s.State, s.write)
	s.must(err)
	s.Sync()
	for ordinal := range int(*set.Spec.Replicas) {
		pod, claims := fixture.Member(set, ordinal)
		for _, claim := range claims {
			s.must(s.State.Objects.Volumes.Add(fixture.Bind(claim, fixture.NodeName(ordinal))))
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
		}
		s.Run(s.Add(pod, claims...), fixture.NodeName(ordinal))
		s.State.Promises.Mark(s.State.Objects.KeyOf(pod))
	}
	return s
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) write(_ context.Context, m *berth.MemberMove, to string, conditions []metav1.Condition) error {
	s.writes++
	s.edit(m, func(status *berth.MemberMoveStatus) {
		status.To = to
		status.Conditions = conditions
	})
	return nil
}

// clear makes a move of db-0 that wants room.
func (s *scene) clear(name string, changes ...func(*berth.MemberMove)) *berth.MemberMove {
	claims, _ := s.State.Objects.ClaimsOf(s.pod())
	m := &berth.MemberMove{
		ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: name, UID: types.UID(name), CreationTimestamp: metav1.Now()},
		Spec:       berth.MemberMoveSpec{Pod: "db-0"},
		Status: berth.MemberMoveStatus{
			Phase: berth.MoveWaiting, Source: group.KindStatefulSet, Group: "db", Member: "db-0",
			Claims: move.Identify(claims), From: fixture.NodeName(0), Method: berth.MethodRebuild,
			Conditions: []metav1.Condition{{Type: berth.ConditionCleared, Status: metav1.ConditionTrue}},
		},
	}
	for _, change := range changes {
		change(m)
	}
	s.State.Moves.Observe(nil, m.DeepCopy())
	return m
}

func toZone(zone string) func(*berth.MemberMove) {
	return func(m *berth.MemberMove) { m.Spec.To = move.SelectorOf(map[string]string{v1.LabelTopologyZone: zone}) }
}

func (s *scene) edit(m *berth.MemberMove, change func(*berth.MemberMoveStatus)) {
	before := s.State.Moves.Get(moves.RefOf(m))
	after := before.DeepCopy()
	change(&after.Status)
	s.State.Moves.Observe(before, after)
}

func (s *scene) enter(m *berth.MemberMove, phase berth.MovePhase) {
	s.edit(m, func(status *berth.MemberMoveStatus) { status.Phase = phase })
}

// look has a move answered, and returns its status.
func (s *scene) look(m *berth.MemberMove) berth.MemberMoveStatus {
	s.mover.look(s.Context(), moves.RefOf(m))
	if latest := s.State.Moves.Get(moves.RefOf(m)); latest != nil {
		return latest.Status
	}
	return berth.MemberMoveStatus{}
}

func (s *scene) wantRoom(m *berth.MemberMove, node int) {
	s.t.Helper()
	status := s.look(m)
	if status.To != fixture.NodeName(node) || !meta.IsStatusConditionTrue(status.Conditions, berth.ConditionRoomHeld) {
		s.t.Fatalf("want room on node %d, got %q with %+v", node, status.To, status.Conditions)
	}
}

func (s *scene) wantNoRoom(m *berth.MemberMove, phrases ...string) {
	s.t.Helper()
	status := s.look(m)
	held := meta.FindStatusCondition(status.Conditions, berth.ConditionRoomHeld)
	if status.To != "" || held == nil || held.Status != metav1.ConditionFalse || held.Reason != "NoRoom" {
		s.t.Fatalf("want no room, got %q with %+v", status.To, status.Conditions)
	}
	for _, phrase := range phrases {
		if !strings.Contains(held.Message, phrase) {
			s.t.Errorf("%q lacks %q", held.Message, phrase)
		}
	}
}

func (s *scene) pod() *v1.Pod { return s.State.Objects.Pod(fixture.Namespace, "db-0") }

func (s *scene) deletePod(pod *v1.Pod) {
	s.must(s.State.Objects.Pods.Delete(pod))
	if pod.Spec.NodeName != "" {
		s.must(s.Scheduler.Cache.RemovePod(klog.Logger{}, pod))
	}
	s.State.Promises.Mark(s.State.Objects.KeyOf(pod))
}

// giveUp takes away the pod and the claims of db-0.
func (s *scene) giveUp() {
	claims, _ := s.State.Objects.ClaimsOf(s.pod())
	for _, claim := range claims {
		s.must(s.State.Objects.Claims.Delete(claim))
	}
	s.deletePod(s.pod())
}

// successor makes db-0 again, with new claims.
func (s *scene) successor() *v1.Pod {
	pod, claims := fixture.Member(s.set, 0)
	s.Add(pod, claims...)
	for _, claim := range claims {
		claim.UID += "/new"
	}
	pod.UID += "/new"
	pod.CreationTimestamp = metav1.NewTime(time.Now())
	return pod
}

// admits reports whether a node takes a pod that is in no group, and that needs so much CPU.
func (s *scene) admits(node int, cpu string) bool {
	pod := fixture.Pod("stranger", cpu)
	pod.Spec.NodeSelector = map[string]string{v1.LabelHostname: fixture.NodeName(node)}
	return s.Try(s.Add(pod)).Node != ""
}
