package placeholder

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/group"
)

// Reconciler keeps the placeholders.
type Reconciler struct {
	controller.Dependencies
	controller.Home
	// Moves is true if it is to keep the room that is held for MemberMoves too.
	Moves bool

	memory    *memory
	throttle  *throttle
	databases *groups.DatabaseSource
	moves     *groups.OpenMoves
}

// Reconcile gives each member of a database that is away, or is promised a node, one placeholder, and removes all others.
func (r *Reconciler) Reconcile(ctx context.Context, key group.Key) (reconcile.Result, error) {
	// The seats are read before the database, so the database is at least as new as every departure.
	seats := r.seatsOf(key)
	if len(seats) == 0 {
		return reconcile.Result{}, nil
	}
	now := r.Clock.Now().UTC()

	var errs []error
	var waits []time.Duration
	for _, d := range r.decide(key, seats, now) {
		logger := klog.FromContext(ctx).WithValues("pod", d.seat.podName(), "group", key, "node", d.seat.Node)
		err := r.apply(klog.NewContext(ctx, logger), d)
		if errors.Is(err, errThrottled) {
			logger.V(4).Info("Putting off a write to a placeholder", "reason", err)
			waits = append(waits, writeInterval)
		} else {
			errs = append(errs, err)
		}
		if d.keeps() && d.seat.Expires.After(now) {
			waits = append(waits, d.seat.Expires.Sub(now))
		}
		// A move may outlast the verdict of its quota, and its seat is then tried again.
		if d.seat.move != nil && d.ending == endingOverQuota {
			waits = append(waits, quotaRecheck)
		}
	}

	err := errors.Join(errs...)
	if err != nil || len(waits) == 0 {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: slices.Min(waits)}, nil
}

// decide says of each of a database's seats whether it is kept, and runs the clocks of those that are needed. It takes the
// seats oldest first. It answers with those that are kept first, so that room is never free between two placeholders.
func (r *Reconciler) decide(key group.Key, seats []*seat, now time.Time) []decision {
	members := r.newFinder()
	var decisions []decision
	var unnamed, ofMoves []*seat
	decided := sets.New[*group.Member]()
	seated := sets.New[*group.Member]()
	for _, s := range slices.Backward(seats) {
		if s.Move != "" {
			ofMoves = append(ofMoves, s)
			continue
		}
		d := decision{seat: s, ending: r.memory.endingOf(s)}
		if !d.keeps() {
			decisions = append(decisions, d)
			continue
		}
		if s.isUnnamed() {
			unnamed = append(unnamed, s)
			continue
		}
		member := members.memberOf(s)
		switch {
		case member == nil:
			d.ending = endingNoMember
		case decided.Has(member) || (r.stays(member.Pod) && hasLaterPod(member, s)):
			// Only the last pod that a member had speaks for it, even if that one gets no seat.
			d.ending = endingSuperseded
		default:
			d.ending = r.endingOf(member, s, now)
		}
		decided.Insert(member)
		if d.keeps() {
			seated.Insert(member)
		}
		decisions = append(decisions, d)
	}
	db := members.roster(key).Database
	decisions = append(decisions, r.decideUnnamed(db, unnamed, seated, now)...)
	for _, s := range ofMoves {
		decisions = append(decisions, decision{seat: s, ending: r.endingOfMove(db, s, seated)})
	}

	kept := slices.DeleteFunc(slices.Clone(decisions), func(d decision) bool { return !d.keeps() })
	return append(kept, slices.DeleteFunc(decisions, decision.keeps)...)
}

// apply brings one seat's placeholder in line with a decision.
func (r *Reconciler) apply(ctx context.Context, d decision) error {
	if d.keeps() {
		return r.keep(ctx, d.seat)
	}
	if d.isFinal() {
		r.memory.forget(d.seat)
	}
	return r.remove(ctx, d.seat, d.ending)
}
