package noderequest

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/demand"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The Events are about the waiting pod or move, because its tenant cannot see the stand-in.
const (
	eventRequested    = "NodeRequested"
	eventUnmet        = "NodeRequestUnmet"
	eventNotRequested = "FailedToRequestNode"

	actionRequest = "RequestNode"
)

// tell records and counts a change of a request's state.
func (r *Reconciler) tell(ctx context.Context, db *database, w *waiter, answer demand.Answer) {
	if w.last.State == answer.State || answer.State == demand.Deferred {
		return
	}
	object := w.object()
	about := &v1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
	logger := klog.FromContext(ctx).WithValues("pod", klog.KObj(object))
	if w.move != nil {
		about.SetGroupVersionKind(berth.GroupVersion.WithKind("MemberMove"))
		logger = klog.FromContext(ctx).WithValues("move", klog.KObj(object))
	}
	eventType, reason := v1.EventTypeWarning, eventNotRequested
	switch answer.State {
	case demand.Asked:
		eventType, reason = v1.EventTypeNormal, eventRequested
	case demand.Unmet, demand.GaveUp:
		reason = eventUnmet
		r.metrics.attempts.WithLabelValues(outcomeUnmet).Inc()
		logger.Info("A request for a node was not met", "group", db.key, "reason", answer.Message)
	default:
	}
	// Events of one action and reason are folded, and the last attempt's has more to say than the first's.
	r.Recorder.Eventf(about, nil, eventType, reason, actionRequest+string(answer.State), "%s", answer.Message)
}
