package scaffold

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Settings are the same for all scaffolds.
type Settings struct {
	// Namespace is Berth's own.
	Namespace        string
	CatalogNamespace string
}

// Reconciler keeps what a ServiceScaffold asks for.
type Reconciler struct {
	operator.Dependencies
	Settings
}

// Reconcile keeps one scaffold. It is also called with the names of other namespaces, and of scaffolds that have gone.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	scaffold := &berth.ServiceScaffold{}
	err := r.Client.Get(ctx, request.NamespacedName, scaffold)
	if err == nil {
		// The cache has only spared the API server a question about every namespace.
		scaffold = &berth.ServiceScaffold{}
		err = r.Reader.Get(ctx, request.NamespacedName, scaffold)
	}
	if apierrors.IsNotFound(err) || scaffold.DeletionTimestamp != nil {
		return reconcile.Result{}, r.removeEntry(ctx, request.Name)
	}
	if err != nil {
		return reconcile.Result{}, err
	}

	result := r.keep(ctx, scaffold)
	var wait time.Duration
	for _, o := range result.obstacles {
		if operator.IsRace(o.cause) {
			return reconcile.Result{RequeueAfter: operator.RaceWait}, nil
		}
		if o.cause != nil || o.reason == reasonHasPolicies { // Others' policies are not watched.
			wait = operator.RetryWait
		}
	}
	err = client.IgnoreNotFound(r.report(ctx, scaffold, result))
	if operator.IsRace(err) {
		return reconcile.Result{RequeueAfter: operator.RaceWait}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: wait}, nil
}

// keep writes all that it can.
func (r *Reconciler) keep(ctx context.Context, scaffold *berth.ServiceScaffold) outcome {
	namespace, refusal := r.obtainNamespace(ctx, scaffold)
	if refusal != nil {
		return outcome{namespaceUID: scaffold.Status.NamespaceUID, obstacles: []obstacle{*refusal}}
	}

	result := outcome{namespaceUID: namespace.UID}
	result.noteFailure("the namespace's labels", r.keepLabels(ctx, scaffold, namespace))
	for _, parts := range chainsOf(scaffold.Spec, r.Namespace) {
		r.keepChain(ctx, scaffold, parts, &result)
	}
	result.noteFailure("the entry in ConfigMap "+r.CatalogNamespace+"/"+CatalogName, r.keepEntry(ctx, scaffold))
	return result
}
