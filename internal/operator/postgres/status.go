package postgres

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func setCondition(cluster *berth.PostgresCluster, conditionType string, f finding, now time.Time) {
	status := metav1.ConditionFalse
	if f.holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&cluster.Status.Conditions, metav1.Condition{
		Type:               conditionType,
		Status:             status,
		Reason:             f.reason,
		Message:            f.message,
		ObservedGeneration: cluster.Generation,
		LastTransitionTime: metav1.NewTime(now),
	})
}

// describe fills in the cluster's status. problem is why anything is not as the spec asks, or nil.
func (v *view) describe(next step, problem error, movesEnabled bool, now time.Time) {
	status := &v.cluster.Status
	ready, healthy, upToDate := v.readiness(), v.health(), v.progress(next, problem)
	setCondition(v.cluster, berth.ConditionReady, ready, now)
	setCondition(v.cluster, berth.ConditionHealthy, healthy, now)
	setCondition(v.cluster, berth.ConditionUpToDate, upToDate, now)
	setCondition(v.cluster, berth.ConditionZoneRedundant, v.redundancy(), now)
	setCondition(v.cluster, berth.ConditionReplacesLostDisks, v.replacement(movesEnabled), now)

	isNewSpec := status.ObservedGeneration != v.cluster.Generation
	wasBlockedAtOnce := status.Phase == berth.PostgresBlocked && status.Primary == ""
	hasNotRun := status.Phase == "" || status.Phase == berth.PostgresCreating || wasBlockedAtOnce
	switch {
	case problem != nil && !exists(&v.set) && !ready.holds:
		status.Phase = berth.PostgresBlocked
	case hasNotRun && (!ready.holds || !healthy.holds):
		status.Phase = berth.PostgresCreating
	case !ready.holds && status.Switchover == nil:
		status.Phase = berth.PostgresUnavailable
	case upToDate.reason == reasonUpdating, !healthy.holds && (isNewSpec || status.Phase == berth.PostgresUpdating):
		status.Phase = berth.PostgresUpdating
	case !healthy.holds:
		status.Phase = berth.PostgresDegraded
	default:
		status.Phase = berth.PostgresRunning
	}

	status.Message = ""
	for _, f := range []finding{ready, healthy, upToDate} {
		if !f.holds && status.Message == "" {
			status.Message = f.message
		}
	}
	if status.Phase == berth.PostgresBlocked {
		status.Message = upToDate.message
	}
	status.ObservedGeneration = v.cluster.Generation
	status.StorageGB = int32(v.volumeSize() / gibibyte)
	status.ReadyInstances = 0
	for _, m := range v.all {
		if m.isReady() {
			status.ReadyInstances++
		}
	}
}

// describeBlocked is for a cluster of which nothing more could be read, or may be written.
func describeBlocked(cluster *berth.PostgresCluster, problem error, now time.Time) {
	blocked := findingOf(problem)
	setCondition(cluster, berth.ConditionUpToDate, blocked, now)
	if meta.FindStatusCondition(cluster.Status.Conditions, berth.ConditionReady) == nil {
		setCondition(cluster, berth.ConditionReady, blocked, now)
	}
	cluster.Status.ObservedGeneration = cluster.Generation
	cluster.Status.Phase = berth.PostgresBlocked
	cluster.Status.Message = blocked.message
}

// report writes the status if that has changed, and warns of what is newly wrong.
func (r *Reconciler) report(ctx context.Context, cluster *berth.PostgresCluster, before *berth.PostgresClusterStatus) error {
	if equality.Semantic.DeepEqual(before, &cluster.Status) {
		return nil
	}
	if err := r.Client.Status().Update(ctx, cluster); err != nil {
		return err
	}
	status := cluster.Status
	isWorse := status.Phase == berth.PostgresDegraded || status.Phase == berth.PostgresUnavailable
	if isWorse && status.Phase != before.Phase {
		r.warn(ctx, cluster, string(status.Phase), "%s", status.Message)
	}
	upToDate := meta.FindStatusCondition(status.Conditions, berth.ConditionUpToDate)
	last := meta.FindStatusCondition(before.Conditions, berth.ConditionUpToDate)
	isHeldUp := upToDate.Status == metav1.ConditionFalse && upToDate.Reason != reasonUpdating
	if isHeldUp && (last == nil || last.Reason != upToDate.Reason) {
		r.warn(ctx, cluster, upToDate.Reason, "%s", upToDate.Message)
	}
	return nil
}
