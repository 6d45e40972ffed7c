package placeholder

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/model/group"
)

// memory has the seats that this replica has seen begin, for as long as a new seat could last. It is the only source of a
// seat's size: a template or a pending pod says whatever a tenant likes, but a pod that started was admitted by its quota and
// its node, and a promise was made by the scheduler.
type memory struct {
	clock clock.WithDelayedExecution

	// mu guards ended, and makes each change of seats one step.
	mu sync.Mutex
	// seats has one for each slot. A seat never changes once it is noted: readers get copies.
	seats cache.Indexer
	// ended has the seats that must go for a reason that their database does not show.
	ended map[types.UID]*ending
}

func newMemory(c clock.WithDelayedExecution) *memory {
	slot := func(obj any) (string, error) { return obj.(*seat).slot(), nil }
	itself := func(obj any) *seat { return obj.(*seat) }
	return &memory{clock: c, seats: cache.NewIndexer(slot, seatIndexers(itself)), ended: map[types.UID]*ending{}}
}

// slot is shared by the departures of pods with one name, and by the promises to one member. A member can have several
// slots, such as its bootstrap Job's and its own: which pods are one member is settled when the database is reconciled.
func (s *seat) slot() string {
	if s.Promised {
		return s.key().String() + " member " + s.Member
	}
	return s.key().String() + " pod " + s.Pod
}

// note keeps a seat until it expires, in place of any other in its slot.
func (m *memory) note(s *seat) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.ended, s.UID)
	_ = m.seats.Add(s) // Its key and its indexes do not fail.
	m.clock.AfterFunc(s.Expires.Sub(m.clock.Now()), func() {
		// A later seat in the same slot has a timer of its own.
		m.drop(s, func(stored *seat) bool { return stored == s })
	})
}

// forget drops a seat. Its placeholder, if it has one, is still judged on its own.
func (m *memory) forget(s *seat) {
	m.drop(s, func(stored *seat) bool { return stored.UID == s.UID })
}

// drop empties a seat's slot, if what it has matches.
func (m *memory) drop(s *seat, matches func(stored *seat) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stored, found, _ := m.seats.Get(s)
	if found && matches(stored.(*seat)) {
		_ = m.seats.Delete(s)
	}
}

// end forgets a seat, and remembers for a time that its placeholder must go.
func (m *memory) end(s *seat, reason ending, forHowLong time.Duration) {
	m.forget(s)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ended[s.UID] = &reason
	m.clock.AfterFunc(forHowLong, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.ended[s.UID] == &reason {
			delete(m.ended, s.UID)
		}
	})
}

// endingOf returns the reason that end was given for a seat, or notEnding.
func (m *memory) endingOf(s *seat) ending {
	m.mu.Lock()
	defer m.mu.Unlock()
	if reason := m.ended[s.UID]; reason != nil {
		return *reason
	}
	return notEnding
}

// find returns copies of the seats with a value in an index.
func (m *memory) find(index, value string) []*seat {
	stored, _ := m.seats.ByIndex(index, value) // The index exists.
	seats := make([]*seat, len(stored))
	for i, s := range stored {
		seats[i] = new(*s.(*seat))
	}
	return seats
}

// of returns copies of a database's seats, oldest first.
func (m *memory) of(key group.Key) []*seat {
	seats := m.find(byDatabase, key.String())
	slices.SortFunc(seats, func(a, b *seat) int { return cmp.Or(a.Expires.Compare(b.Expires), cmp.Compare(a.Pod, b.Pod)) })
	return seats
}
