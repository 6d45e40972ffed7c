package scaffold

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The reasons of the condition Ready.
const (
	reasonInPlace         = "InPlace"
	reasonNamespaceExists = "NamespaceExists"
	reasonSystemNamespace = "SystemNamespace"
	reasonHasPolicies     = "HasNetworkPolicies"
	reasonTerminating     = "NamespaceTerminating"
	reasonNoPolicyCRD     = "NoPolicyCRD"
	reasonWriteRefused    = "WriteRefused"
)

// obstacle is why something is not as the scaffold asks.
type obstacle struct {
	reason  string
	message string
	// cause is the error, if a call has failed. Without one, it takes a change of the scaffold or the namespace to go on.
	cause error
}

func failureOf(what string, err error) obstacle {
	if meta.IsNoMatchError(err) {
		message := "The CRD of PlacementPolicy is not installed; install it, or set spec.placement.enabled to false"
		return obstacle{reason: reasonNoPolicyCRD, message: message, cause: err}
	}
	return obstacle{reason: reasonWriteRefused, message: fmt.Sprintf("Cannot write %s: %.700s", what, err), cause: err}
}

// report writes the status if that has changed, and warns of a new obstacle.
func (r *Reconciler) report(ctx context.Context, scaffold *berth.ServiceScaffold, namespaceUID types.UID, obstacles []obstacle) error {
	ready := metav1.Condition{
		Type:               berth.ConditionReady,
		Status:             metav1.ConditionTrue,
		Reason:             reasonInPlace,
		Message:            "The namespace and its parts are as the spec asks",
		ObservedGeneration: scaffold.Generation,
		LastTransitionTime: metav1.NewTime(r.Clock.Now()),
	}
	if len(obstacles) > 0 {
		var messages []string
		for _, o := range obstacles {
			messages = append(messages, o.message)
		}
		ready.Status = metav1.ConditionFalse
		ready.Reason = obstacles[0].reason
		ready.Message = strings.Join(messages, ". ")
	}

	before := scaffold.Status.DeepCopy()
	scaffold.Status.ObservedGeneration = scaffold.Generation
	scaffold.Status.NamespaceUID = namespaceUID
	meta.SetStatusCondition(&scaffold.Status.Conditions, ready)
	if equality.Semantic.DeepEqual(before, &scaffold.Status) {
		return nil
	}
	if err := r.Client.Status().Update(ctx, scaffold); err != nil {
		return err
	}
	last := meta.FindStatusCondition(before.Conditions, berth.ConditionReady)
	if len(obstacles) > 0 && (last == nil || last.Reason != ready.Reason) {
		r.recordNotReady(ctx, scaffold, ready)
	}
	return nil
}
