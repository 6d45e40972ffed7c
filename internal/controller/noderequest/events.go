package noderequest

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/demand"
)

// The Events are about the waiting pod, because its tenant cannot see the stand-in.
const (
	eventRequested    = "NodeRequested"
	eventUnmet        = "NodeRequestUnmet"
	eventNotRequested = "FailedToRequestNode"

	actionRequest = "RequestNode"
)

// tell records and counts a change of a request's state. old is the pod as it was before the answer.
func (r *Reconciler) tell(ctx context.Context, db *database, old *v1.Pod, answer demand.Answer) {
	if demand.AnswerOn(old).State == answer.State || answer.State == demand.Deferred {
		return
	}
	eventType, reason := v1.EventTypeWarning, eventNotRequested
	switch answer.State {
	case demand.Asked:
		eventType, reason = v1.EventTypeNormal, eventRequested
	case demand.Unmet, demand.GaveUp:
		reason = eventUnmet
		r.metrics.attempts.WithLabelValues(outcomeUnmet).Inc()
		klog.FromContext(ctx).Info("A request for a node was not met", "pod", klog.KObj(old), "group", db.key, "reason", answer.Message)
	default:
	}
	pod := &v1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: old.Namespace, Name: old.Name, UID: old.UID}
	// Events of one action and reason are folded, and the last attempt's has more to say than the first's.
	r.Recorder.Eventf(pod, nil, eventType, reason, actionRequest+string(answer.State), "%s", answer.Message)
}
