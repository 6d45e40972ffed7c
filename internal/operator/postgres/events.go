package postgres

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A condition that turns false has an Event with its own reason.
const (
	eventUpdating     = "Updating"
	eventGrowing      = "Growing"
	eventSwitchedOver = "SwitchedOver"
	eventNoSwitchover = "SwitchoverRefused"
	eventFailedOver   = "FailedOver"

	actionRun = "Run"
)

func (r *Reconciler) record(ctx context.Context, cluster *berth.PostgresCluster, reason, format string, args ...any) {
	r.emit(ctx, cluster, corev1.EventTypeNormal, reason, fmt.Sprintf(format, args...))
}

func (r *Reconciler) warn(ctx context.Context, cluster *berth.PostgresCluster, reason, format string, args ...any) {
	r.emit(ctx, cluster, corev1.EventTypeWarning, reason, fmt.Sprintf(format, args...))
}

// emit gives each message a related object of its own, since the recorder folds Events that differ only in their messages.
func (r *Reconciler) emit(ctx context.Context, cluster *berth.PostgresCluster, eventType, reason, message string) {
	klog.FromContext(ctx).Info(message, "reason", reason)
	related := &corev1.ObjectReference{Kind: kind, Namespace: cluster.Namespace, Name: cluster.Name, FieldPath: digestOf(message)}
	r.Recorder.Eventf(cluster, related, eventType, reason, actionRun, "%.800s", message)
}
