package protection

import (
	"errors"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func newMove() *berth.MemberMove {
	return &berth.MemberMove{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace, Name: "move"}}
}

func TestTheNodeOfAKeptVolumeStaysUntilTheRecordIsOffEvenWithoutTheFlag(t *testing.T) {
	inWorld(t, func(w *world) {
		w.FailReads("membermoves", errors.New("forbidden"))
		w.startLeader("Karpenter")
		w.pv.Spec.PersistentVolumeReclaimPolicy = v1.PersistentVolumeReclaimDelete
		w.storeData(true)
		kept := move.Keep(newMove(), w.claim, w.pv, nil)
		w.Edit(w.pv, func() { kept.WriteTo(w.pv) })

		w.Delete(w.claim)
		w.wantMarked("once the claim is deleted", 0)
		w.Edit(w.pv, func() { w.pv.Spec.ClaimRef = nil })
		w.wantMarked("while the volume names no claim", 0)
		w.Edit(w.pv, func() { w.pv.Annotations[move.AnnotationKept] = "{" })
		w.wantMarked("while the record is damaged", 0)
		w.Edit(w.pv, func() { kept.RestoreTo(w.pv) })
		w.wantMarked("once the record is off")
	})
}

func TestAMovesDestinationStaysForAsLongAsTheMoveWantsRoom(t *testing.T) {
	inWorld(t, func(w *world) {
		w.moves = true
		replica := w.startLeader("Karpenter")
		m := newMove()
		w.Create(m)
		set := func(phase berth.MovePhase, cleared metav1.ConditionStatus, to int) {
			conditions := []metav1.Condition{{Type: berth.ConditionCleared, Status: cleared}}
			w.EditStatus(m, func() { m.Status = berth.MemberMoveStatus{Phase: phase, To: w.nodes[to].Name, Conditions: conditions} })
		}

		set(berth.MoveWaiting, metav1.ConditionTrue, 1)
		w.wantMarked("while room is held", 1)
		set(berth.MoveWaiting, metav1.ConditionFalse, 1)
		w.wantMarked("once the move is not cleared")
		set(berth.MoveReleasing, metav1.ConditionTrue, 1)
		set(berth.MoveRebuilding, metav1.ConditionTrue, 0)
		w.wantMarked("once another node is chosen", 0)
		replica.Stop()
		w.startLeader("Karpenter")
		w.wantMarked("under a new leader", 0)
		set(berth.MoveSucceeded, metav1.ConditionTrue, 0)
		w.wantMarked("after the move")
		set(berth.MoveStalled, metav1.ConditionTrue, 1)
		w.wantMarked("while it is stalled", 1)
		w.Delete(m)
		w.wantMarked("once it is deleted")
	})
}
