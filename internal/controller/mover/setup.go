package mover

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// name labels the controller's log lines and metrics.
	name    = "moves"
	workers = 4
	// gather is how long changes of moves are gathered. It also paces a program that keeps undoing Berth's writes.
	gather = 50 * time.Millisecond

	// byKeptFor files a kept volume under the namespace of its claim.
	byKeptFor = "berth.dev/kept-for"
	// byHostGone files a volume under hostGone if its record says so.
	byHostGone = "berth.dev/host-gone"
	hostGone   = "gone"
)

// +kubebuilder:rbac:roleName=moves,groups=berth.dev,resources=membermoves,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:roleName=moves,groups=berth.dev,resources=membermoves/status,verbs=update
// +kubebuilder:rbac:roleName=moves,groups="",resources=namespaces,verbs=list;watch
// +kubebuilder:rbac:roleName=moves,groups="",resources=nodes,verbs=get
// +kubebuilder:rbac:roleName=moves,groups="",resources=persistentvolumes,verbs=get;patch
// +kubebuilder:rbac:roleName=moves,groups="",resources=persistentvolumeclaims,verbs=get;create;patch;delete
// +kubebuilder:rbac:roleName=moves,groups="",resources=pods,verbs=patch
// +kubebuilder:rbac:roleName=moves,groups="",resources=pods/eviction,verbs=create
// +kubebuilder:rbac:roleName=moves,groups=batch,resources=jobs,verbs=delete
// +kubebuilder:rbac:roleName=moves,groups=postgresql.cnpg.io,resources=clusters/status,verbs=patch
// +kubebuilder:rbac:roleName=moves,groups=berth.dev,resources=postgresclusters/status,verbs=patch

var _ controller.Controller = (*Reconciler)(nil)

// SetupWithManager makes the leader carry out moves.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	// An informer that is asked for before the manager starts runs on every replica, and readiness waits for it.
	if _, err := mgr.GetCache().GetInformer(ctx, &berth.MemberMove{}); err != nil {
		return fmt.Errorf("--moves needs the CRD membermoves.berth.dev: %w", err)
	}
	if _, err := mgr.GetCache().GetInformer(ctx, &v1.Namespace{}); err != nil {
		return err
	}
	if err := r.Groups.Index.Volumes.AddIndexers(cache.Indexers{byKeptFor: keptFor, byHostGone: goneHost}); err != nil {
		return err
	}
	if err := r.Groups.ObserveNodes(r.nodeChanged); err != nil {
		return err
	}
	r.metrics = newMetrics(r)
	// A manager runs a plain function only on the leader, so a sum of the metric over replicas is right.
	if err := mgr.Add(manager.RunnableFunc(func(context.Context) error { return r.Metrics.Register(r.metrics) })); err != nil {
		return err
	}
	namespaces := r.Groups.NamespaceSource()
	return builder.TypedControllerManagedBy[string](mgr).
		Named(name).
		WithOptions(ctrlcontroller.TypedOptions[string]{MaxConcurrentReconciles: workers}).
		WatchesRawSource(namespaces).
		Watches(&berth.MemberMove{}, r.moveHandler()).
		Complete(namespaces.Each(r))
}

func keptFor(object any) ([]string, error) {
	kept, isKept := move.KeptOn(object.(*v1.PersistentVolume))
	if !isKept {
		return nil, nil
	}
	return []string{kept.Namespace}, nil
}

func goneHost(object any) ([]string, error) {
	host, _ := move.HostOn(object.(*v1.PersistentVolume))
	if host.Gone == nil {
		return nil, nil
	}
	return []string{hostGone}, nil
}

type queue = workqueue.TypedRateLimitingInterface[string]

// moveHandler queues a move's namespace and, when the move gives up its turn, the namespaces that wait for one.
func (r *Reconciler) moveHandler() handler.TypedEventHandler[client.Object, string] {
	changed := func(ctx context.Context, q queue, before, after *berth.MemberMove) {
		q.AddAfter(before.Namespace, gather)
		if !takesTurn(before) || takesTurn(after) {
			return
		}
		for _, namespace := range r.queuedNamespaces(ctx) {
			q.AddAfter(namespace, gather)
		}
	}
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { q.AddAfter(e.Object.GetNamespace(), gather) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			changed(ctx, q, e.ObjectOld.(*berth.MemberMove), e.ObjectNew.(*berth.MemberMove))
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) {
			changed(ctx, q, e.Object.(*berth.MemberMove), &berth.MemberMove{})
		},
	}
}
