// Package ledger is the storage rule: whether a pod's new claims fit the pools that a node can reach, less what is in
// flight. It is fed API objects, and uses no API client.
package ledger

import (
	"math"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/model/storage"
)

// settleTime is how long a new volume is charged if its pool's published figure never shows it.
const settleTime = 2 * time.Minute

// Objects looks up what the Ledger does not keep itself. Each method returns nil for an object that does not exist.
type Objects interface {
	Node(name string) *v1.Node
	Class(name string) *storagev1.StorageClass
	Driver(name string) *storagev1.CSIDriver
	Volume(name string) *v1.PersistentVolume
	Claim(namespace, name string) *v1.PersistentVolumeClaim
}

// Ledger knows the free space of every pool, and what has been promised from it. It is safe for concurrent use.
type Ledger struct {
	objects Objects
	clock   clock.PassiveClock
	// freed is told, with the lock held, when a pool of a class may have room for up to so many bytes.
	freed func(class string, bytes int64)

	mu      sync.Mutex
	classes map[string]*class
	// published finds the pool of each CSIStorageCapacity.
	published map[string]*pool
	// claims are those that have no volume yet, and expansions under way, by key.
	claims map[string]*entry
	// landed are the volumes made or grown within settleTime, and landedClaims the UIDs of their claims.
	landed       map[string]*charge
	landedClaims map[string]string
	holds        map[string]*hold
	// heldVolumes counts the holds on each pre-made volume.
	heldVolumes map[string]int
	failures    map[string]map[string]*failure
	// stockOf finds the stock of each provisioned volume.
	stockOf map[string]*stock

	sequence int64
	// unattached is true if a pool has appeared since the charges were matched to pools.
	unattached bool
	// before has the free space of the pools that the current operation has touched, as it was.
	before map[*pool]int64
}

// New returns an empty ledger. freed must not call it.
func New(objects Objects, clock clock.PassiveClock, freed func(class string, bytes int64)) *Ledger {
	return &Ledger{
		objects: objects, clock: clock, freed: freed,
		classes: map[string]*class{}, published: map[string]*pool{}, claims: map[string]*entry{},
		landed: map[string]*charge{}, landedClaims: map[string]string{}, holds: map[string]*hold{},
		heldVolumes: map[string]int{}, failures: map[string]map[string]*failure{}, before: map[*pool]int64{},
		stockOf: map[string]*stock{},
	}
}

// touch is called before a pool is changed.
func (l *Ledger) touch(p *pool) {
	if _, ok := l.before[p]; !ok {
		l.before[p] = p.free(math.MinInt32)
	}
}

// unlock ends an operation, and reports the pools that it left with more room.
func (l *Ledger) unlock() {
	for p, before := range l.before {
		if p.free(math.MinInt32) > before {
			l.freed(p.class, p.free(noSeats))
		}
	}
	clear(l.before)
	l.mu.Unlock()
}

// Expire ends the charges and the pauses whose time is up. Call it about once a second.
func (l *Ledger) Expire() {
	l.mu.Lock()
	defer l.unlock()
	now := l.clock.Now()
	for key, c := range l.landed {
		if l.nodeHasYetToGrow(c) {
			c.expires = now.Add(settleTime)
			l.dropIfHopeless(key)
		} else if !now.Before(c.expires) {
			l.dropLanded(key)
		}
	}
	for _, byNode := range l.failures {
		for _, f := range byNode {
			if !f.until.IsZero() && !now.Before(f.until) {
				f.until = time.Time{}
				l.freed(f.class, math.MaxInt64)
			}
		}
	}
}

// InFlight returns, for each class with any, the bytes that are promised but not in a published figure.
func (l *Ledger) InFlight() map[string]int64 {
	l.mu.Lock()
	defer l.unlock()
	l.attachAll()
	bytes := map[string]int64{}
	l.eachCharge(func(c *charge) {
		var most int64
		for _, s := range c.shares {
			most = max(most, c.due(s))
		}
		if most > 0 {
			bytes[c.class] = storage.Plus(bytes[c.class], most)
		}
	})
	return bytes
}
