package mover

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The reasons of the condition Progressing, besides those of package move.
const (
	reasonQueued        move.Reason = "Queued"
	reasonBudget        move.Reason = "Budget"
	reasonAwaitingRoom  move.Reason = "AwaitingRoom"
	reasonNoRoom        move.Reason = "NoRoom"
	reasonSwitchingOver move.Reason = "SwitchingOver"
	reasonChecking      move.Reason = "Checking"
	reasonPreparing     move.Reason = "Preparing"
	reasonNotSteered    move.Reason = "NotSteered"
	reasonEvicting      move.Reason = "Evicting"
	reasonDeleting      move.Reason = "DeletingClaims"
	reasonRefilling     move.Reason = "Refilling"
	reasonStalled       move.Reason = "Stalled"
	reasonSucceeded     move.Reason = "Succeeded"
	reasonUndoing       move.Reason = "Undoing"
	reasonUndone        move.Reason = "Undone"

	reasonNoSuchMember move.Reason = "NoSuchMember"
	reasonNoVolumes    move.Reason = "NoVolumes"
	reasonInvalid      move.Reason = "Invalid"
	reasonOutdated     move.Reason = "Outdated"
	reasonAlreadyDone  move.Reason = "AlreadyDone"
	reasonSetbacks     move.Reason = "Setbacks"
)

// longestMessage keeps a message within what an Event can hold.
const longestMessage = 900

func because(reason move.Reason, format string, args ...any) *move.Obstacle {
	return &move.Obstacle{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// step is one move's part of a pass.
type step struct {
	*pass
	// stored is the move as the API server has it, and move the same with this step's changes.
	stored, move *berth.MemberMove
}

func (s *step) holds(condition string) bool {
	return meta.IsStatusConditionTrue(s.move.Status.Conditions, condition)
}

func (s *step) rebuilds() bool { return s.move.Status.Method == berth.MethodRebuild }

func (s *step) setCondition(kind string, holds bool, why *move.Obstacle) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&s.move.Status.Conditions, metav1.Condition{
		Type:               kind,
		Status:             status,
		Reason:             string(why.Reason),
		Message:            fmt.Sprintf("%.*s", longestMessage, why.Message),
		LastTransitionTime: metav1.NewTime(s.Clock.Now()),
	})
}

// withdraw has the scheduler give up the room, and removes its answers, so that none is taken for the answer to a later question.
func (s *step) withdraw() {
	status := &s.move.Status
	status.To = ""
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c metav1.Condition) bool { return c.Type != berth.ConditionProgressing })
}

// report stores a phase, and what the move is doing there or why it is not.
func (s *step) report(ctx context.Context, phase berth.MovePhase, why *move.Obstacle) error {
	status := &s.move.Status
	if status.Phase != phase {
		status.Phase = phase
		status.Since = new(metav1.NewTime(s.Clock.Now()))
	}
	isActive := move.UnderWay(s.move) && phase != berth.MoveStalled
	s.setCondition(berth.ConditionProgressing, isActive, why)
	if equality.Semantic.DeepEqual(s.stored.Status, s.move.Status) {
		return nil
	}
	return s.store(ctx)
}

// store writes the status, which fails if the move has been deleted or changed since it was read.
func (s *step) store(ctx context.Context) error {
	if err := s.Client.Status().Update(ctx, s.move); err != nil {
		return err
	}
	s.recordChange(ctx, s.stored, s.move)
	s.move.DeepCopyInto(s.stored)
	return nil
}

// wait stores why the move cannot go ahead, and gives up its turn and its room.
func (s *step) wait(ctx context.Context, why *move.Obstacle) error {
	s.withdraw()
	s.at(why.Until)
	if why.Lasts() || why.Reason == reasonQueued {
		s.after(slowPoll)
	} else {
		s.after(poll)
	}
	return s.report(ctx, berth.MoveWaiting, why)
}

// end stores a phase that the move never leaves.
func (s *step) end(ctx context.Context, phase berth.MovePhase, why *move.Obstacle) error {
	to := s.move.Status.To
	s.withdraw()
	if phase == berth.MoveSucceeded {
		s.move.Status.To = to
	}
	return s.report(ctx, phase, why)
}

// editMetadata changes the stored move's labels or annotations.
func (s *step) editMetadata(ctx context.Context, change func(*metav1.ObjectMeta)) error {
	edited, err := edit(ctx, s.Client, s.stored, func(m *berth.MemberMove) { change(&m.ObjectMeta) })
	if err != nil {
		return err
	}
	edited.ObjectMeta.DeepCopyInto(&s.stored.ObjectMeta)
	edited.ObjectMeta.DeepCopyInto(&s.move.ObjectMeta)
	return nil
}

// edit stores a change of an object, if that makes a difference, and returns the result. It fails if the object has changed since
// it was read. The given one is left as it is.
func edit[T client.Object](ctx context.Context, writer client.Writer, object T, change func(T)) (T, error) {
	edited := object.DeepCopyObject().(T)
	change(edited)
	if equality.Semantic.DeepEqual(object, edited) {
		return object, nil
	}
	return edited, writer.Patch(ctx, edited, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{}))
}
