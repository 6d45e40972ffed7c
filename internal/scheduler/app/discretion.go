package app

import (
	"context"
	"errors"
	"time"

	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/scheduler/cycle"
)

// discreetly wraps the handler that writes a pod's event and condition. An error that may name an object of another
// namespace goes only to the log.
func discreetly(handle scheduler.FailureHandlerFn) scheduler.FailureHandlerFn {
	return func(
		ctx context.Context, profile framework.Framework, info *framework.QueuedPodInfo,
		status *fwk.Status, nominating *fwk.NominatingInfo, start time.Time,
	) {
		if status.Code() == fwk.Error {
			cause := status.AsError()
			shown := cycle.WithoutForeignNames(cause)
			if !errors.Is(shown, cause) {
				klog.FromContext(ctx).Error(cause, "A filter failed", "pod", klog.KObj(info.Pod))
				status = fwk.AsStatus(shown)
			}
		}
		handle(ctx, profile, info, status, nominating, start)
	}
}
