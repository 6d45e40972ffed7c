package groups

import (
	"context"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"berth.dev/berth/internal/model/group"
)

type databaseQueue = workqueue.TypedRateLimitingInterface[group.Key]

// DatabaseSource drives one controller whose key is a database. The controller says which databases it has work for, and
// the others cost nothing. The source queues all of those when the replica becomes the leader, and then, without any
// delay, those of each namespace that changes.
//
// Its methods are safe for concurrent use, and do nothing on a standby. No work is lost by that, as long as the controller
// records its work before it calls them: either the call finds the queue, or Start comes later and finds the work.
type DatabaseSource struct {
	model    *Model
	withWork func(namespace string) []group.Key
	// queue is nil on a standby.
	queue atomic.Pointer[databaseQueue]
}

var _ source.TypedSource[group.Key] = (*DatabaseSource)(nil)

// DatabaseSource returns a new source. withWork returns the databases that the controller has work for in a namespace, or
// in all for NamespaceAll. It is called for every change, from several goroutines, and must not block.
func (m *Model) DatabaseSource(withWork func(namespace string) []group.Key) *DatabaseSource {
	return &DatabaseSource{model: m, withWork: withWork}
}

// Start is called by the controller. It subscribes before it queues everything, so that no change falls between the two.
func (s *DatabaseSource) Start(_ context.Context, queue databaseQueue) error {
	s.queue.Store(&queue)
	s.model.subscribe(s.EnqueueIn)
	s.EnqueueIn(metav1.NamespaceAll)
	return nil
}

// Enqueue has one database reconciled.
func (s *DatabaseSource) Enqueue(key group.Key) {
	queue := s.queue.Load()
	if queue != nil {
		(*queue).Add(key)
	}
}

// EnqueueIn has the databases with work in a namespace reconciled, or those of all for NamespaceAll.
func (s *DatabaseSource) EnqueueIn(namespace string) {
	if s.queue.Load() == nil {
		return
	}
	for _, key := range s.withWork(namespace) {
		s.Enqueue(key)
	}
}
