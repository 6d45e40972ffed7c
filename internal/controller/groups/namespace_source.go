package groups

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Changes are gathered for a while, since each pass judges a whole namespace, and a node's change all of them.
const (
	// NamespaceDelay is how long after a change in a namespace that namespace is reconciled.
	NamespaceDelay = time.Second
	// ClusterDelay is how long after a change of a node or a class all namespaces are reconciled.
	ClusterDelay = 3 * time.Second
)

type namespaceQueue = workqueue.TypedRateLimitingInterface[string]

// NamespaceSource drives one controller whose key is a namespace. It queues every namespace when the replica becomes the
// leader, and then each whose groups or policies may have changed.
//
//	namespaces := model.NamespaceSource()
//	builder.TypedControllerManagedBy[string](mgr).Named("example").
//		WatchesRawSource(namespaces).
//		Complete(namespaces.Each(reconciler))
type NamespaceSource struct {
	model *Model
	// queue is set by Start, which the controller calls before it starts any worker.
	queue namespaceQueue
}

var _ source.TypedSource[string] = (*NamespaceSource)(nil)

// NamespaceSource returns a new source.
func (m *Model) NamespaceSource() *NamespaceSource { return &NamespaceSource{model: m} }

// Start is called by the controller. It subscribes before it queues everything, so that no change falls between the two.
func (s *NamespaceSource) Start(_ context.Context, queue namespaceQueue) error {
	s.queue = queue
	s.model.subscribe(s.changed)
	queue.Add(metav1.NamespaceAll)
	return nil
}

func (s *NamespaceSource) changed(c change) {
	if c.namespace == metav1.NamespaceAll {
		s.queue.AddAfter(metav1.NamespaceAll, ClusterDelay)
		return
	}
	s.queue.AddAfter(c.namespace, NamespaceDelay)
}

// Each wraps the controller's reconciler, so that it is called only with real namespaces. A change that concerns them all
// waits in the queue as the one key NamespaceAll, which is expanded when its turn comes. So a thousand new nodes cost one
// list of the namespaces, and not a thousand.
func (s *NamespaceSource) Each(reconciler reconcile.TypedReconciler[string]) reconcile.TypedReconciler[string] {
	return reconcile.TypedFunc[string](func(ctx context.Context, namespace string) (reconcile.Result, error) {
		if namespace != metav1.NamespaceAll {
			return reconciler.Reconcile(ctx, namespace)
		}
		for _, name := range s.model.Namespaces() {
			s.queue.Add(name)
		}
		return reconcile.Result{}, nil
	})
}

// EnqueueNamespace is the handler for the builder's Watches, for a namespaced kind that is no part of the model. It queues
// an object's namespace as any other change does. Without the delay, Berth and a program that undoes its writes would
// answer each other as fast as the API server can.
func EnqueueNamespace() handler.TypedEventHandler[client.Object, string] {
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, queue namespaceQueue) {
			queue.AddAfter(e.Object.GetNamespace(), NamespaceDelay)
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue namespaceQueue) {
			queue.AddAfter(e.ObjectNew.GetNamespace(), NamespaceDelay)
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue namespaceQueue) {
			queue.AddAfter(e.Object.GetNamespace(), NamespaceDelay)
		},
	}
}
