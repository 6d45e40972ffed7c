package placeholder

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// keep brings a seat's placeholder up to date, or returns errThrottled.
func (r *Reconciler) keep(ctx context.Context, s *seat) error {
	upToDate := s.placeholder != nil && isNominated(s.placeholder, s) && isAnnotated(s.placeholder, s)
	if upToDate {
		klog.FromContext(ctx).V(4).Info("Leaving a placeholder as it is", "reason", "the member is not bound")
		return nil
	}
	if !r.throttle.allow(s) {
		return errThrottled
	}
	err := r.write(ctx, s)
	// If the cache is behind, the event that it has yet to get brings the seat back here.
	cacheIsBehind := apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err)
	if err == nil || cacheIsBehind {
		return nil
	}
	r.recordNotKept(s)
	return fmt.Errorf("keeping the seat of pod %s/%s: %w", s.Namespace, s.Pod, err)
}

// write makes whichever of a placeholder's three writes are due. One that has been deleted meanwhile is no fault, since
// its deletion brings the seat back here.
func (r *Reconciler) write(ctx context.Context, s *seat) error {
	pod := s.placeholder.DeepCopy()
	if pod == nil {
		pod = r.newPlaceholder(s)
		if err := r.Client.Create(ctx, pod); err != nil {
			return err
		}
		r.tellOfKept(ctx, s)
	}
	// A pod is created without a status, and a preemption on the node clears its nomination.
	if !isNominated(pod, s) {
		if err := r.nominate(ctx, pod, s); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	if !isAnnotated(pod, s) {
		return client.IgnoreNotFound(r.annotate(ctx, pod, s))
	}
	return nil
}

func (r *Reconciler) tellOfKept(ctx context.Context, s *seat) {
	if s.Move != "" {
		klog.FromContext(ctx).Info("Keeping a promised seat", "reason", "the scheduler holds room for a move", "move", s.Move)
		return
	}
	if s.Promised {
		klog.FromContext(ctx).Info("Keeping a promised seat", "reason", "the scheduler is about to ask for the group's volumes")
		return
	}
	if r.isAhead(s) {
		klog.FromContext(ctx).Info("Keeping a seat", "reason", "the member's bootstrap pod may end at any moment")
		return
	}
	klog.FromContext(ctx).Info("Keeping a seat", "reason", "the member is away")
	r.recordKept(s)
}

func isNominated(placeholder *v1.Pod, s *seat) bool {
	return placeholder.Status.NominatedNodeName == s.Node
}

func isAnnotated(placeholder *v1.Pod, s *seat) bool {
	return placeholder.Annotations[seatKey] == s.annotation()
}

func (r *Reconciler) nominate(ctx context.Context, placeholder *v1.Pod, s *seat) error {
	klog.FromContext(ctx).V(2).Info("Nominating a placeholder", "reason", "it is not nominated to the seat's node")
	patch := client.MergeFrom(placeholder.DeepCopy())
	placeholder.Status.NominatedNodeName = s.Node
	return r.Client.Status().Patch(ctx, placeholder, patch)
}

// annotate stores the seat's clock. It fails on a conflict, since the new state was worked out from the stored one.
func (r *Reconciler) annotate(ctx context.Context, placeholder *v1.Pod, s *seat) error {
	klog.FromContext(ctx).V(2).Info("Annotating a placeholder", "reason", "the seat's clock has changed",
		"absent", s.Absent, "running", s.running())
	patch := client.MergeFromWithOptions(placeholder.DeepCopy(), client.MergeFromWithOptimisticLock{})
	placeholder.Annotations[seatKey] = s.annotation()
	return r.Client.Patch(ctx, placeholder, patch)
}

// remove deletes a seat's placeholder if it has one, or returns errThrottled.
func (r *Reconciler) remove(ctx context.Context, s *seat, reason ending) error {
	logger := klog.FromContext(ctx)
	if s.placeholder == nil {
		logger.V(4).Info("Making no placeholder", "reason", reason)
		return nil
	}
	if !r.throttle.allow(s) {
		return errThrottled
	}
	if err := r.Client.Delete(ctx, s.placeholder.DeepCopy()); err != nil {
		return client.IgnoreNotFound(err)
	}
	logger.Info("Ended a seat", "reason", reason)
	switch reason {
	case endingExpired:
		r.recordExpired(s)
	case endingOverQuota:
		r.recordOverQuota(s)
	}
	return nil
}
