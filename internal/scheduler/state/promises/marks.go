package promises

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/requeue"
)

// marks are the databases that have changed since they were last derived, oldest first and each once. They are no
// promise, and have a lock of their own so that a handler can add one while a database is being derived.
//
// A workqueue would not do: its Get blocks when it is empty, and two goroutines drain this.
type marks struct {
	mu     sync.Mutex
	order  []group.Key
	marked sets.Set[group.Key]
}

func (m *marks) add(key group.Key) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.marked == nil {
		m.marked = sets.New[group.Key]()
	}
	if !m.marked.Has(key) {
		m.marked.Insert(key)
		m.order = append(m.order, key)
	}
}

func (m *marks) len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.order)
}

func (m *marks) takeOldest() (key group.Key, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.order) == 0 {
		return key, false
	}
	key = m.order[0]
	m.order = m.order[1:]
	m.marked.Delete(key)
	return key, true
}

// Mark notes that a database has changed, and has its waiting pods tried again. It may be called with the lock held.
func (p *Promises) Mark(key group.Key) {
	p.marks.add(key)
	p.waker.Wake(requeue.Database(key))
}

// MarkNode marks the databases that a node's coming, going or new labels may concern.
func (p *Promises) MarkNode(name string) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if node := p.nodes[name]; node != nil {
		for _, s := range node.seats {
			p.Mark(s.record.key)
		}
	}
	for key := range p.stranded {
		p.Mark(key)
	}
}

// MarkNamespace marks the databases that a new declared size may concern: a smaller one ends the seats of members that
// are planned or absent.
func (p *Promises) MarkNamespace(namespace string) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for rec := range p.timed {
		if rec.key.Namespace == namespace {
			p.Mark(rec.key)
		}
	}
}

// RefreshMarked derives again every database that was marked before the call. It takes the lock for one at a time, so
// that a long backlog holds up no binding, and it leaves later marks for the next call, so that it ends.
func (p *Promises) RefreshMarked() {
	// A mark is taken and worked off under the lock. So by counting under it, this also waits for one that another
	// goroutine has taken.
	p.mu.RLock()
	count := p.marks.len()
	p.mu.RUnlock()

	for range count {
		p.refreshOldest()
	}
}

func (p *Promises) refreshOldest() {
	p.lockToDerive()
	defer p.mu.Unlock()
	key, found := p.marks.takeOldest()
	if found {
		p.refresh(key)
	}
}
