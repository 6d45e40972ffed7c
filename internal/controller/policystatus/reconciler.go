// Package policystatus reconciles what follows from a namespace's verdicts: its policies' status, its groups' disruption
// budgets, and its part of the metric berth_groups.
package policystatus

import (
	"context"
	"errors"
	"fmt"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"berth.dev/berth/internal/controller/groups"
)

const (
	// Changes are gathered for a while, since each pass judges a whole namespace, and a node's change all of them.
	namespaceDelay = time.Second
	clusterDelay   = 3 * time.Second
	workers        = 4
	// everywhere is the request that stands for all namespaces.
	everywhere = ""
)

type queue = workqueue.TypedRateLimitingInterface[string]

type reconciler struct {
	model  *groups.Model
	client client.Client
	queue  queue
	counts *counts
	said   refusalLog
}

// Add makes a manager keep status, budgets and the metric.
func Add(mgr manager.Manager, model *groups.Model) error {
	r := &reconciler{model: model, client: mgr.GetClient(), counts: newCounts()}
	return builder.TypedControllerManagedBy[string](mgr).Named("status").
		WithOptions(controller.TypedOptions[string]{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[string](namespaceDelay, time.Minute),
		}).
		WatchesRawSource(source.TypedFunc[string](r.start)).
		Watches(&policyv1.PodDisruptionBudget{}, afterDelay(),
			builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}))).
		Complete(r)
}

// afterDelay queues an object's namespace as any other change does. Without the delay, Berth and a program that undoes its
// writes would answer each other as fast as the API server can.
func afterDelay() handler.TypedEventHandler[client.Object, string] {
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) {
			q.AddAfter(e.Object.GetNamespace(), namespaceDelay)
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			q.AddAfter(e.ObjectNew.GetNamespace(), namespaceDelay)
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) {
			q.AddAfter(e.Object.GetNamespace(), namespaceDelay)
		},
	}
}

func (r *reconciler) start(_ context.Context, q queue) error {
	r.queue = q
	r.model.OnChange(func(namespace string) {
		if namespace == everywhere {
			q.AddAfter(everywhere, clusterDelay)
		} else {
			q.AddAfter(namespace, namespaceDelay)
		}
	})
	q.Add(everywhere)
	return r.counts.register()
}

func (r *reconciler) Reconcile(ctx context.Context, namespace string) (reconcile.Result, error) {
	if namespace == everywhere {
		for _, name := range r.model.Namespaces() {
			r.queue.Add(name)
		}
		return reconcile.Result{}, nil
	}
	n, err := r.model.Judge(ctx, namespace, nil)
	if err != nil {
		return reconcile.Result{}, err
	}
	r.counts.set(namespace, n.Groups, r.model.Settings.Serves)
	decisions, err := r.keepBudgets(ctx, namespace, n)
	if stale(err) {
		return reconcile.Result{RequeueAfter: namespaceDelay}, nil
	}

	var result reconcile.Result
	errs := []error{err}
	for p, status := range statuses(n, decisions) {
		if equality.Semantic.DeepEqual(p.Status, status) {
			continue
		}
		updated := p.DeepCopy()
		updated.Status = status
		if err := r.client.Status().Update(ctx, updated); stale(err) {
			result.RequeueAfter = namespaceDelay
		} else if err != nil {
			errs = append(errs, fmt.Errorf("writing the status of PlacementPolicy %s/%s: %w", namespace, p.Name, err))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

// stale reports whether a write failed because a cache is behind.
func stale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }
