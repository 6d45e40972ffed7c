package preemption

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

// withoutCause moves the cause of an error to the log. A status ends up in the preemptor's event, and an error, such as
// the API server's refusal of a deletion, can name a victim in any namespace.
func withoutCause(ctx context.Context, preemptor *v1.Pod, status *fwk.Status) *fwk.Status {
	if status.Code() != fwk.Error {
		return status
	}
	klog.FromContext(ctx).Error(status.AsError(), "Preemption failed", "pod", klog.KObj(preemptor))
	return fwk.NewStatus(fwk.Error, "preemption: it failed, and the scheduler's log says why")
}
