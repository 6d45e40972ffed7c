package postgres

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/postgres/instance"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// take carries out a step. It returns that, or what it waits for instead.
func (r *Reconciler) take(ctx context.Context, v *view, next step) (step, error) {
	needsLock := next.member != nil && next.action != promote && next.member.isRunning()
	if err := r.keepMovesAway(ctx, v, needsLock); err != nil {
		return next, err
	}
	if needsLock {
		move, err := r.moveUnderWay(ctx, v)
		if err != nil || move != "" {
			return stepOf(await, nil, "The change goes on after MemberMove %s", move), err
		}
	}

	var err error
	switch next.action {
	case none, await:
		return next, nil
	case replacePod:
		err = r.Client.Delete(ctx, next.member.pod, client.Preconditions{UID: &next.member.pod.UID})
	case restartServer:
		asked := next.member.pod.DeepCopy()
		metav1.SetMetaDataAnnotation(&asked.ObjectMeta, instance.AnnotationRestart, restartRequest(next.member, r.Clock.Now()))
		err = r.Client.Patch(ctx, asked, client.MergeFrom(next.member.pod))
	case promote:
		v.cluster.Status.Switchover = &berth.Switchover{To: next.member.name}
	case remove:
		v.size--
		err = r.keepStatefulSet(ctx, v)
	}
	if err != nil {
		return next, fmt.Errorf("changing %s: %w", next.member.name, err)
	}
	r.record(ctx, v.cluster, eventUpdating, "%s", next.why)
	return next, nil
}

// keepMovesAway takes or gives up the lock that moves honour. It is needed only until an instance is seen to be down: from then
// on, no move takes another. A lock that somebody else has set is left as it is.
func (r *Reconciler) keepMovesAway(ctx context.Context, v *view, isWanted bool) error {
	holder, isHeld := v.set.Annotations[berth.AnnotationMaintenance]
	changed := v.set.DeepCopy()
	switch {
	case isWanted && !isHeld:
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, berth.AnnotationMaintenance, operator.Program)
	case !isWanted && holder == operator.Program:
		delete(changed.Annotations, berth.AnnotationMaintenance)
	default:
		return nil
	}
	if err := r.Client.Patch(ctx, changed, client.MergeFrom(&v.set)); err != nil {
		return fmt.Errorf("annotating StatefulSet %s: %w", v.set.Name, err)
	}
	return nil
}

// moveUnderWay returns the name of a move that has taken an instance, or is about to, or "".
func (r *Reconciler) moveUnderWay(ctx context.Context, v *view) (string, error) {
	var moves berth.MemberMoveList
	err := r.Reader.List(ctx, &moves, client.InNamespace(v.cluster.Namespace))
	if meta.IsNoMatchError(err) {
		return "", nil
	}
	active := []berth.MovePhase{berth.MoveReleasing, berth.MoveRebuilding, berth.MoveUndoing}
	for _, move := range moves.Items {
		if v.member(move.Spec.Pod) != nil && slices.Contains(active, move.Status.Phase) {
			return move.Name, nil
		}
	}
	return "", err
}
