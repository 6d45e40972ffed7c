package preemption

import (
	"context"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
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

// discreetHandle keeps a preemptor's name from the users of its victims' namespaces. The stock plugin gives the preemptor
// as the related object of each victim's event.
type discreetHandle struct{ fwk.Handle }

func (h discreetHandle) EventRecorder() events.EventRecorderLogger {
	return discreetRecorder{next: h.Handle.EventRecorder()}
}

// discreetRecorder leaves out an event's related object, unless that is in the event's own namespace.
type discreetRecorder struct{ next events.EventRecorderLogger }

func (r discreetRecorder) WithLogger(logger klog.Logger) events.EventRecorderLogger {
	return discreetRecorder{next: r.next.WithLogger(logger)}
}

func (r discreetRecorder) Eventf(regarding, related runtime.Object, eventType, reason, action, note string, args ...any) {
	if namespaceOf(related) != namespaceOf(regarding) {
		related = nil
	}
	r.next.Eventf(regarding, related, eventType, reason, action, note, args...)
}

func namespaceOf(object runtime.Object) string {
	named, ok := object.(metav1.Object)
	if !ok {
		return ""
	}
	return named.GetNamespace()
}
