package scaffold

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Each reason is also the verb of its message. A warning has the reason of the condition Ready.
const (
	eventCreated  = "Created"
	eventAdopted  = "Adopted"
	eventApplied  = "Applied"
	eventRestored = "Restored"
	eventDeleted  = "Deleted"

	actionKeep = "Keep"
)

// reasonForWrite tells drift from a change of the spec: before drift, everything was in place for this very spec.
func reasonForWrite(scaffold *berth.ServiceScaffold) string {
	wasReady := meta.IsStatusConditionTrue(scaffold.Status.Conditions, berth.ConditionReady)
	if wasReady && scaffold.Status.ObservedGeneration == scaffold.Generation {
		return eventRestored
	}
	return eventApplied
}

func (r *Reconciler) recordNamespace(ctx context.Context, scaffold *berth.ServiceScaffold, reason string) {
	r.record(ctx, scaffold, reason, &corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: scaffold.Name})
}

func (r *Reconciler) recordWritten(ctx context.Context, scaffold *berth.ServiceScaffold, object *unstructured.Unstructured) {
	r.record(ctx, scaffold, reasonForWrite(scaffold), referenceTo(object))
}

func (r *Reconciler) recordRemoved(ctx context.Context, scaffold *berth.ServiceScaffold, object *unstructured.Unstructured) {
	r.record(ctx, scaffold, eventDeleted, referenceTo(object))
}

// referenceTo has no UID or version, so the recorder folds the Events of a fight over one object into one.
func referenceTo(object *unstructured.Unstructured) *corev1.ObjectReference {
	return &corev1.ObjectReference{
		APIVersion: object.GetAPIVersion(),
		Kind:       object.GetKind(),
		Namespace:  object.GetNamespace(),
		Name:       object.GetName(),
	}
}

func (r *Reconciler) record(ctx context.Context, scaffold *berth.ServiceScaffold, reason string, object *corev1.ObjectReference) {
	klog.FromContext(ctx).Info(reason+" an object", "scaffold", scaffold.Name, "kind", object.Kind, "object", object.Name)
	r.Recorder.Eventf(scaffold, object, corev1.EventTypeNormal, reason, actionKeep, "%s %s %s", reason, object.Kind, object.Name)
}

// recordWarning shortens the message, since the API server refuses an Event whose note has over 1,024 bytes.
func (r *Reconciler) recordWarning(ctx context.Context, scaffold *berth.ServiceScaffold, ready metav1.Condition) {
	klog.FromContext(ctx).Info("A scaffold is not as its spec asks", "scaffold", scaffold.Name, "reason", ready.Message)
	r.Recorder.Eventf(scaffold, nil, corev1.EventTypeWarning, ready.Reason, actionKeep, "%.800s", ready.Message)
}
