package mover

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Each phase also has an Event, which is named for it: MoveWaiting, MoveReleasing and so on.
const (
	eventSetBack        = "MoveSetBack"
	eventSwitchover     = "SwitchoverRequested"
	eventUndoRefused    = "UndoRefused"
	eventStepFailed     = "FailedToMove"
	eventNotMade        = "MoveNotMade"
	eventVolumeReleased = "VolumeReleased"

	action = "Move"
)

func moveReference(namespace, name string, uid types.UID) *v1.ObjectReference {
	return &v1.ObjectReference{APIVersion: berth.GroupVersion.String(), Kind: "MemberMove", Namespace: namespace, Name: name, UID: uid}
}

func (r *Reconciler) emit(about *v1.ObjectReference, kind, reason, format string, args ...any) {
	r.Recorder.Eventf(about, nil, kind, reason, action, "%.*s", longestMessage, fmt.Sprintf(format, args...))
}

func (r *Reconciler) record(ctx context.Context, m *berth.MemberMove, reason, format string, args ...any) {
	klog.FromContext(ctx).Info(fmt.Sprintf(format, args...), "move", klog.KObj(m), "group", move.KeyOf(m))
	r.emit(moveReference(m.Namespace, m.Name, m.UID), v1.EventTypeNormal, reason, format, args...)
}

func (r *Reconciler) warn(m *berth.MemberMove, reason, format string, args ...any) {
	r.emit(moveReference(m.Namespace, m.Name, m.UID), v1.EventTypeWarning, reason, format, args...)
}

// recordChange tells of a status that has been stored.
func (r *Reconciler) recordChange(ctx context.Context, before, after *berth.MemberMove) {
	phase := after.Status.Phase
	progressing := meta.FindStatusCondition(after.Status.Conditions, berth.ConditionProgressing)
	logger := klog.FromContext(ctx).WithValues("move", klog.KObj(after), "group", move.KeyOf(after), "phase", phase,
		"reason", progressing.Reason, "message", progressing.Message)
	if phase == before.Status.Phase {
		logger.V(2).Info("Wrote a move's status")
		return
	}
	logger.Info("A move has entered a phase")
	r.metrics.entered.WithLabelValues(string(phase)).Inc()
	reason := "Move" + string(phase)
	switch {
	case phase == berth.MoveWaiting && before.Status.Phase != "":
		r.warn(after, eventSetBack, "%s", progressing.Message)
	case phase == berth.MoveStalled || phase == berth.MoveRefused:
		r.warn(after, reason, "%s", progressing.Message)
	default:
		r.emit(moveReference(after.Namespace, after.Name, after.UID), v1.EventTypeNormal, reason, "%s", progressing.Message)
	}
}

// recordFailure tells of a step that has failed. m may be nil.
func (r *Reconciler) recordFailure(m *berth.MemberMove, err error) {
	r.metrics.failures.Inc()
	if m != nil {
		r.warn(m, eventStepFailed, "%s", err)
	}
}

// recordNotMade is about a claim, since the member may have no pod.
func (r *Reconciler) recordNotMade(due move.Due, why *move.Obstacle) {
	claims := move.ClaimsOf(due.Member)
	if len(claims) == 0 {
		return
	}
	claim := claims[0]
	about := &v1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	r.emit(about, v1.EventTypeWarning, eventNotMade, "%s is due a move (%s), but %s", due.Member.Name, due.Cause, why.Message)
}

func (r *Reconciler) recordReleased(pv *v1.PersistentVolume, kept move.Kept) {
	r.emit(moveReference(kept.Namespace, kept.Move, kept.MoveUID), v1.EventTypeNormal, eventVolumeReleased,
		"Volume %s has the reclaim policy %s again", pv.Name, kept.ReclaimPolicy)
}
