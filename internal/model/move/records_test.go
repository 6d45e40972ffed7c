package move_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAKeptVolumeHasAllThatIsNeededToFinishWithoutItsMove(t *testing.T) {
	s := newStage(t, 3)
	wantObstacle(t, s.check(), "")
	claim, pv := s.claims[1], s.volumes[1]
	claim.Labels = map[string]string{"app": "db"}
	claim.Annotations = map[string]string{"own": "kept", move.AnnotationMark: "ours", v1.LastAppliedConfigAnnotation: "{}"}
	claim.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Name: "db"}}
	pv.Spec.PersistentVolumeReclaimPolicy = v1.PersistentVolumeReclaimDelete
	original := pv.DeepCopy()
	together := move.Identify(s.claims[1:2])

	move.Keep(s.move, claim, pv, together).WriteTo(pv)

	if pv.Spec.PersistentVolumeReclaimPolicy != v1.PersistentVolumeReclaimRetain || pv.Labels[move.LabelKeptFor] != claim.Namespace {
		t.Errorf("the volume is %s, with the labels %v", pv.Spec.PersistentVolumeReclaimPolicy, pv.Labels)
	}
	kept, found := move.KeptOn(pv)
	if !found || kept.Key() != s.key() || kept.Move != "ours" || kept.MoveUID != s.move.UID || !slices.Equal(kept.Together, together) {
		t.Errorf("got the record %+v (%t)", kept, found)
	}
	want := v1.PersistentVolumeClaimTemplate{ObjectMeta: claim.ObjectMeta, Spec: claim.Spec}
	want.Namespace = ""
	want.Annotations = map[string]string{"own": "kept"}
	if !equality.Semantic.DeepEqual(kept.Claim, want) || move.MarkOn(claim) != "ours" {
		t.Errorf("the claim is saved as %+v, want %+v, and is marked by %q", kept.Claim, want, move.MarkOn(claim))
	}

	forgotten := pv.DeepCopy()
	move.Forget(forgotten)
	if _, found := move.KeptOn(forgotten); found || forgotten.Spec.PersistentVolumeReclaimPolicy != v1.PersistentVolumeReclaimRetain {
		t.Errorf("a volume that is forgotten is %+v, want one that stays Retain", forgotten)
	}
	kept.RestoreTo(pv)
	if !equality.Semantic.DeepEqual(pv, original) {
		t.Errorf("it is restored to %+v, want %+v", pv, original)
	}
}

func TestADamagedRecordDoesNotCount(t *testing.T) {
	for record, want := range map[string]bool{
		`{"namespace": "shop", "reclaimPolicy": "Delete"}`:                true,
		`{"namespace": "shop"}`:                                           false,
		`{"reclaimPolicy": "Delete"}`:                                     false,
		`{"namespace": "shop", "reclaimPolicy": "Delete", "together": 1}`: false,
		"null": false,
		"":     false,
	} {
		pv := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{move.AnnotationKept: record}}}
		if _, found := move.KeptOn(pv); found != want {
			t.Errorf("%s: got %t, want %t", record, found, want)
		}
	}
	if _, found := move.KeptOn(nil); found {
		t.Error("a volume that does not exist has a record")
	}
}

func TestAMembersHistoryListsItsLatestMovesOnce(t *testing.T) {
	with := func(history string) *v1.PersistentVolumeClaim {
		return &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{move.AnnotationHistory: history}}}
	}
	got := move.HistoryOf(with("a b"), &v1.PersistentVolumeClaim{}, with(" b  c "))
	if want := []string{"a", "b", "c"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	var many []string
	for i := range 5000 {
		many = append(many, fmt.Sprint("move-", i))
	}
	handedOn := move.History(append(move.HistoryOf(with(strings.Join(many, " "))), "move-4999"))
	if want := strings.Join(many[4900:], " "); handedOn != want {
		t.Errorf("got %s, want the last 100", handedOn)
	}
}

func TestEachPhaseSaysWhetherAMoveHoldsTheLockAndWantsRoom(t *testing.T) {
	for _, c := range []struct {
		phase                       berth.MovePhase
		cleared                     metav1.ConditionStatus
		underWay, hasEnded, hasRoom bool
	}{
		{phase: "", cleared: metav1.ConditionTrue},
		{phase: berth.MoveWaiting, cleared: metav1.ConditionFalse},
		{phase: berth.MoveWaiting, cleared: metav1.ConditionTrue, hasRoom: true},
		{phase: berth.MoveReleasing, underWay: true, hasRoom: true},
		{phase: berth.MoveRebuilding, underWay: true, hasRoom: true},
		{phase: berth.MoveStalled, underWay: true, hasRoom: true},
		{phase: berth.MoveUndoing, cleared: metav1.ConditionTrue, underWay: true},
		{phase: berth.MoveSucceeded, cleared: metav1.ConditionTrue, hasEnded: true},
		{phase: berth.MoveUndone, hasEnded: true},
		{phase: berth.MoveRefused, hasEnded: true},
	} {
		conditions := []metav1.Condition{{Type: berth.ConditionCleared, Status: c.cleared}}
		m := &berth.MemberMove{Status: berth.MemberMoveStatus{Phase: c.phase, Conditions: conditions}}
		if move.UnderWay(m) != c.underWay || move.Ended(m) != c.hasEnded || move.WantsRoom(m) != c.hasRoom {
			t.Errorf("%+v: it is under way: %t, has ended: %t, wants room: %t", c, move.UnderWay(m), move.Ended(m), move.WantsRoom(m))
		}
	}
}
