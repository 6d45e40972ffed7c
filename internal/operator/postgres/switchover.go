package postgres

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// switchoverTimeout allows for the checkpoint that comes first.
const switchoverTimeout = 3 * time.Minute

// followPrimary notes in the status who the primary is, and begins or ends a switchover there. It writes no object.
//
// A switchover is in the status for as long as it lasts, whether a user, a move or the operator has asked for it, or the
// primary's pod is being deleted.
func (r *Reconciler) followPrimary(ctx context.Context, v *view) (isRequestDone bool) {
	status := &v.cluster.Status
	primary := v.primary()
	if primary != nil {
		if status.Primary != "" && status.Primary != primary.name && status.Switchover == nil {
			status.Failovers++
			r.warn(ctx, v.cluster, eventFailedOver, "%s has taken over from %s", primary.name, status.Primary)
		}
		status.Primary = primary.name
	}

	requested := v.cluster.Annotations[berth.AnnotationSwitchoverTo]
	if status.Switchover == nil && requested != "" {
		status.Switchover = &berth.Switchover{To: requested}
	}
	if leaving, next := v.leavingPrimary(), v.successor(); status.Switchover == nil && leaving != nil && next != nil {
		status.Switchover = &berth.Switchover{To: next.name}
	}
	s := status.Switchover
	if s == nil || r.advanceSwitchover(ctx, v, s) {
		return false
	}
	status.Switchover = nil
	return s.To == requested
}

// advanceSwitchover reports whether it goes on.
func (r *Reconciler) advanceSwitchover(ctx context.Context, v *view, s *berth.Switchover) bool {
	primary := v.primary()
	now := r.Clock.Now()
	giveUp := func(why string) bool {
		r.warn(ctx, v.cluster, eventNoSwitchover, "Cannot switch over to %.100s: %s", s.To, why)
		return false
	}
	from := cmp.Or(primary, v.leavingPrimary())
	switch {
	case s.From == "" && from == nil:
		return giveUp("there is no primary, and Berth forces no promotion")
	case s.From == "" && from.name == s.To:
		return false
	case s.From == "":
		if why := v.whyNotPrimary(v.member(s.To)); why != "" {
			return giveUp(why)
		}
		s.From = from.name
		s.StartedAt = metav1.NewTime(now.Truncate(time.Second))
	case primary != nil && primary.name != s.From:
		r.record(ctx, v.cluster, eventSwitchedOver, "%s has taken over from %s", primary.name, s.From)
		return false
	case now.Sub(s.StartedAt.Time) > switchoverTimeout:
		return giveUp("it has not happened in time; read the log of " + s.From)
	}
	return true
}

// askForSwitchover has the primary give up its lock, once the next one is sure to win among equals.
//
// It names no candidate. Patroni would promote that one whatever it lacks, if the primary were to die just then.
func (r *Reconciler) askForSwitchover(ctx context.Context, v *view) error {
	s := v.cluster.Status.Switchover
	primary := v.primary()
	if s == nil || primary == nil || primary.name != s.From || v.failover.Annotations[patroni.KeyLeader] != "" {
		return nil
	}
	next := v.member(s.To)
	if v.whyNotPrimary(next) != "" {
		return nil
	}
	for _, m := range v.members() {
		isPreferred := m.status.Tags.FailoverPriority > 1
		if v.isHealthy(m) && isPreferred != (m == next) {
			return nil
		}
	}
	return r.writeRecord(ctx, v.cluster, patroni.Failover, &v.failover, map[string]string{patroni.KeyLeader: primary.name})
}

// removeRequest takes a user's annotation off the cluster, and leaves the cluster's status as this pass has it.
func (r *Reconciler) removeRequest(ctx context.Context, cluster *berth.PostgresCluster) error {
	changed := cluster.DeepCopy()
	delete(changed.Annotations, berth.AnnotationSwitchoverTo)
	if err := r.Client.Patch(ctx, changed, client.MergeFromWithOptions(cluster, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	cluster.ObjectMeta = changed.ObjectMeta
	return nil
}
