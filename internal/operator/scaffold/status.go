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
	reasonAltered         = "Altered"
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

// outcome is what a pass has found.
type outcome struct {
	// namespaceUID is that of the namespace which is the scaffold's, if there is one.
	namespaceUID types.UID
	obstacles    []obstacle
	// altered names the parts that are in place, but that the API server does not store as they are given.
	altered []string
}

// noteFailure does nothing if err is nil.
func (o *outcome) noteFailure(what string, err error) {
	if err != nil {
		o.obstacles = append(o.obstacles, failureOf(what, err))
	}
}

// condition is true with altered parts, since the cluster's administrator wants them so.
func (o *outcome) condition() metav1.Condition {
	ready := metav1.Condition{Type: berth.ConditionReady, Status: metav1.ConditionTrue}
	switch {
	case len(o.obstacles) > 0:
		var messages []string
		for _, each := range o.obstacles {
			messages = append(messages, each.message)
		}
		ready.Status = metav1.ConditionFalse
		ready.Reason = o.obstacles[0].reason
		ready.Message = strings.Join(messages, ". ")
	case len(o.altered) > 0:
		ready.Reason = reasonAltered
		ready.Message = "An admission policy or webhook alters " + strings.Join(o.altered, " and ") +
			"; exempt that from it, or have the spec ask for the same"
	default:
		ready.Reason = reasonInPlace
		ready.Message = "The namespace and its parts are as the spec asks"
	}
	return ready
}

// report writes the status if that has changed, and warns of a new obstacle or alteration.
func (r *Reconciler) report(ctx context.Context, scaffold *berth.ServiceScaffold, result outcome) error {
	ready := result.condition()
	ready.ObservedGeneration = scaffold.Generation
	ready.LastTransitionTime = metav1.NewTime(r.Clock.Now())

	before := scaffold.Status.DeepCopy()
	scaffold.Status.ObservedGeneration = scaffold.Generation
	scaffold.Status.NamespaceUID = result.namespaceUID
	meta.SetStatusCondition(&scaffold.Status.Conditions, ready)
	if equality.Semantic.DeepEqual(before, &scaffold.Status) {
		return nil
	}
	if err := r.Client.Status().Update(ctx, scaffold); err != nil {
		return err
	}
	last := meta.FindStatusCondition(before.Conditions, berth.ConditionReady)
	isNews := last == nil || last.Reason != ready.Reason
	if isNews && ready.Reason != reasonInPlace {
		r.recordWarning(ctx, scaffold, ready)
	}
	return nil
}
