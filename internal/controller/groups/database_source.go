package groups

import (
	"context"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"berth.dev/berth/internal/model/group"
)

// everyKind makes a key stand for all the databases of its namespace. No recogniser can have this name.
const everyKind = "*"

type databaseQueue = workqueue.TypedRateLimitingInterface[group.Key]

// Work says which databases a controller has work for. Its methods are called from several goroutines, and must not block.
type Work interface {
	// Has reports whether there is work for a database.
	Has(key group.Key) bool
	// OnClaim returns the databases whose work rests on the claim with a namespace/name, whoever has that claim now.
	OnClaim(claim string) []group.Key
	// In returns the databases of a namespace, or of all for NamespaceAll.
	In(namespace string) []group.Key
}

// DatabaseSource drives one controller whose key is a database. Those without work cost nothing. The source queues all the
// others when the replica becomes the leader, and then, without any delay, those that a changed object concerns. A change
// of a policy or an operator's resource concerns its whole namespace, so such changes are gathered for NamespaceDelay.
//
// Its methods are safe for concurrent use, and do nothing on a standby. No work is lost by that, as long as the controller
// records its work before it calls them: either the call finds the queue, or Start comes later and finds the work.
type DatabaseSource struct {
	model *Model
	work  Work
	// queue is nil on a standby.
	queue atomic.Pointer[databaseQueue]
}

var _ source.TypedSource[group.Key] = (*DatabaseSource)(nil)

// DatabaseSource returns a new source. The controller's reconciler must be wrapped in its Each.
func (m *Model) DatabaseSource(work Work) *DatabaseSource {
	return &DatabaseSource{model: m, work: work}
}

// Start is called by the controller. It subscribes before it queues everything, so that no change falls between the two.
func (s *DatabaseSource) Start(_ context.Context, queue databaseQueue) error {
	s.queue.Store(&queue)
	s.model.subscribe(s.changed)
	s.EnqueueAll()
	return nil
}

// Enqueue has one database reconciled.
func (s *DatabaseSource) Enqueue(key group.Key) {
	queue := s.queue.Load()
	if queue != nil {
		(*queue).Add(key)
	}
}

// EnqueueAll has all the databases with work reconciled.
func (s *DatabaseSource) EnqueueAll() {
	s.Enqueue(group.Key{Namespace: metav1.NamespaceAll, Kind: everyKind})
}

// Each wraps the controller's reconciler, so that it is called only with real databases. A change that concerns many waits
// in the queue as one key, which is expanded when its turn comes.
func (s *DatabaseSource) Each(reconciler reconcile.TypedReconciler[group.Key]) reconcile.TypedReconciler[group.Key] {
	return reconcile.TypedFunc[group.Key](func(ctx context.Context, key group.Key) (reconcile.Result, error) {
		if key.Kind != everyKind {
			return reconciler.Reconcile(ctx, key)
		}
		for _, each := range s.work.In(key.Namespace) {
			s.Enqueue(each)
		}
		return reconcile.Result{}, nil
	})
}

func (s *DatabaseSource) changed(c change) {
	switch {
	case c.namespace == metav1.NamespaceAll:
		s.EnqueueAll()
	case c.concerns == nil:
		(*s.queue.Load()).AddAfter(group.Key{Namespace: c.namespace, Kind: everyKind}, NamespaceDelay)
	default:
		s.enqueueConcerned(c.concerns())
	}
}

func (s *DatabaseSource) enqueueConcerned(c concerned) {
	for _, key := range c.databases {
		if s.work.Has(key) {
			s.Enqueue(key)
		}
	}
	for _, claim := range c.claims {
		for _, key := range s.work.OnClaim(claim) {
			s.Enqueue(key)
		}
	}
}
