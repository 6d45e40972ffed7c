package noderequest

import (
	"context"
	"errors"
	"time"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/controller/groups"
)

// recheck is how soon a pass is repeated while anything has a request, for what no event tells: the end of an attempt, a
// quota that has changed, or a write that has failed.
const recheck = 5 * time.Second

// Limits bound what requests can cost.
type Limits struct {
	// Timeout is how long one attempt lasts.
	Timeout time.Duration
	// PerNamespace and InAll are the most stand-ins at one time.
	PerNamespace, InAll int
}

// DefaultLimits returns those of the flags.
func DefaultLimits() Limits {
	return Limits{Timeout: 15 * time.Minute, PerNamespace: 20, InAll: 100}
}

// Reconciler answers the scheduler's requests for nodes.
type Reconciler struct {
	controller.Dependencies
	controller.Home
	Autoscaler *autoscaler.Detector
	Limits     Limits
	// Moves is true if it is to answer MemberMoves too.
	Moves bool

	metrics metrics
	moves   *groups.OpenMoves
}

// Reconcile makes one pass over all requests.
//
// The order of its writes sees to it that an autoscaler never has both a member and its stand-in before it. A stand-in is
// deleted before its member is shown, and is reported as unschedulable only once that is hidden.
//
// It returns no error, since the queue's back-off would let one bad request delay all the others.
func (r *Reconciler) Reconcile(ctx context.Context, _ string) (reconcile.Result, error) {
	now := r.Clock.Now()
	members := r.pods(partMember)
	moves, otherMoves := r.waitingMoves(now)
	databases, others := r.waitingIn(members, moves, now)
	if len(databases) > 0 {
		r.Autoscaler.CatchUp(ctx)
	}
	existing := r.standIns()
	r.plan(ctx, databases, existing)

	errs := []error{r.removeUnwanted(ctx, databases, existing)}
	budget := writeBudget{}
	next := recheck
	for _, db := range databases {
		errs = append(errs, r.makeStandIns(ctx, db, existing))
		mayShow, err := r.answer(ctx, db, budget)
		errs = append(errs, err)
		// The API's times are in whole seconds. A node that came within this one would pass for older than the attempt.
		isTooEarly := len(db.standIns) > 0 && db.attemptBegan().Unix() == now.Unix()
		if isTooEarly && err == nil && db.obstacle == nil {
			next = time.Second
		}
		errs = append(errs, r.showStandIns(ctx, db, mayShow && !isTooEarly))
	}
	for _, pod := range others {
		errs = append(errs, r.conclude(ctx, pod, budget))
	}
	for _, m := range otherMoves {
		errs = append(errs, r.concludeMove(ctx, m, budget))
	}
	r.metrics.count(databases)

	err := errors.Join(errs...)
	if err != nil {
		klog.FromContext(ctx).Error(err, "Some requests for nodes could not be served")
	}
	if err == nil && len(members)+len(moves)+len(otherMoves) == 0 {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: next}, nil
}
