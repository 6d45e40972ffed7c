package placeholder

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/model/group"
)

// departures remembers what members had, for as long as a new seat could last. It is the only source of a seat's size:
// a template or a pending pod says whatever a tenant likes, but a pod that started was admitted by its quota and its node.
type departures struct {
	clock clock.WithDelayedExecution

	// mu guards seats. A seat never changes once it is noted: readers get copies.
	mu sync.Mutex
	// seats are by namespace and database. No inner map is empty.
	seats map[string]map[group.Key]seatsByPod
}

// seatsByPod has a database's departures by the name of their pod. One member can have several, such as its bootstrap
// Job's and its own: labels alone do not tell which pods are one member, so that is settled when the database is reconciled.
type seatsByPod map[string]*seat

func newDepartures(c clock.WithDelayedExecution) *departures {
	return &departures{clock: c, seats: map[string]map[group.Key]seatsByPod{}}
}

// note keeps a pod's latest departure until it expires.
func (d *departures) note(s *seat) {
	d.store(s)
	d.clock.AfterFunc(s.Expires.Sub(d.clock.Now()), func() {
		// A later departure of the same pod has a timer of its own.
		d.forget(s.key(), func(other *seat) bool { return other == s })
	})
}

func (d *departures) store(s *seat) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.seats[s.Namespace] == nil {
		d.seats[s.Namespace] = map[group.Key]seatsByPod{}
	}
	databases := d.seats[s.Namespace]
	if databases[s.key()] == nil {
		databases[s.key()] = seatsByPod{}
	}
	databases[s.key()][s.Pod] = s
}

// forget drops those of a database's departures that match.
func (d *departures) forget(key group.Key, matches func(*seat) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	databases := d.seats[key.Namespace]
	maps.DeleteFunc(databases[key], func(_ string, s *seat) bool { return matches(s) })
	if len(databases[key]) == 0 {
		delete(databases, key)
	}
	if len(databases) == 0 {
		delete(d.seats, key.Namespace)
	}
}

// of returns copies of a database's departures, oldest first.
func (d *departures) of(key group.Key) []*seat {
	d.mu.Lock()
	defer d.mu.Unlock()
	var seats []*seat
	for _, s := range d.seats[key.Namespace][key] {
		seats = append(seats, new(*s))
	}
	slices.SortFunc(seats, func(a, b *seat) int { return cmp.Or(a.Expires.Compare(b.Expires), cmp.Compare(a.Pod, b.Pod)) })
	return seats
}

// keys returns the databases that have departures in a namespace, or in any for NamespaceAll.
func (d *departures) keys(namespace string) []group.Key {
	d.mu.Lock()
	defer d.mu.Unlock()
	if namespace != metav1.NamespaceAll {
		return slices.Collect(maps.Keys(d.seats[namespace]))
	}
	var keys []group.Key
	for _, databases := range d.seats {
		keys = slices.AppendSeq(keys, maps.Keys(databases))
	}
	return keys
}
