package publisher

import (
	"context"
	"errors"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/model/measured"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Sweeper removes the figures of nodes that no longer exist, and those of its own node under a former hostname.
//
// The garbage collector cannot: it waits until all of an object's owners have gone, and the DaemonSet is one. So every agent
// sweeps. The API server lets none delete a figure of another node that exists.
type Sweeper struct {
	measured.Agent
	// Client reads from the cache, and Reader from the API server.
	Client client.Client
	Reader client.Reader
}

// SetupWithManager has it sweep at the start, and whenever a node is deleted.
func (s *Sweeper) SetupWithManager(mgr manager.Manager) error {
	deleted := predicate.NewPredicateFuncs(func(client.Object) bool { return false })
	deleted.DeleteFunc = func(event.DeleteEvent) bool { return true }
	return builder.ControllerManagedBy(mgr).
		Named("sweeper").
		WatchesMetadata(&v1.Node{}, oneKey(), builder.WithPredicates(predicate.Or[client.Object](deleted, ownNode(s.Node)))).
		WithOptions(retrying()).
		Complete(s)
}

// Reconcile sweeps once.
func (s *Sweeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	var list storagev1.CSIStorageCapacityList
	if err := s.Reader.List(ctx, &list, client.InNamespace(s.Namespace), client.HasLabels{berth.LabelMeasuredOn}); err != nil {
		return reconcile.Result{}, err
	}
	var errs []error
	for i := range list.Items {
		errs = append(errs, s.sweep(ctx, &list.Items[i]))
	}
	return reconcile.Result{}, errors.Join(errs...)
}

func (s *Sweeper) sweep(ctx context.Context, object *storagev1.CSIStorageCapacity) error {
	figure := measured.FigureIn(object)
	if figure == nil || figure.Node == "" {
		return nil
	}
	isLeftOver, err := s.isLeftOver(ctx, figure)
	if !isLeftOver {
		return err
	}
	klog.FromContext(ctx).Info("Removing a figure that no node has", "node", figure.Node, "storageClass", figure.Class)
	return client.IgnoreNotFound(s.Client.Delete(ctx, object))
}

func (s *Sweeper) isLeftOver(ctx context.Context, figure *measured.Figure) (bool, error) {
	node := nodeMetadata()
	err := s.Client.Get(ctx, client.ObjectKey{Name: figure.Node}, node)
	if apierrors.IsNotFound(err) {
		err = s.Reader.Get(ctx, client.ObjectKey{Name: figure.Node}, node) // It may have only just joined.
	}
	if err != nil {
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	}
	return figure.Node == s.Node && figure.Hostname != node.Labels[v1.LabelHostname], nil
}
