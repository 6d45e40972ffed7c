package ledger

import (
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// Lookup finds the API objects that the Ledger does not keep itself. Each method returns nil for an object that does not
// exist, and may be called from several goroutines at once.
type Lookup interface {
	Node(name string) *v1.Node
	Class(name string) *storagev1.StorageClass
	Driver(name string) *storagev1.CSIDriver
	Volume(name string) *v1.PersistentVolume
	Claim(namespace, name string) *v1.PersistentVolumeClaim
	DriverOn(node, driver string) *storagev1.CSINodeDriver
	// Fleet returns all nodes, and is never nil.
	Fleet() *topology.Fleet
}

// Ledger knows the free space of every pool, and what has been promised from it. It is safe for concurrent use.
type Ledger struct {
	lookup Lookup
	clock  clock.PassiveClock
	// freed is told, with the write lock held, when a pool of a class may have room for up to so many bytes.
	freed func(class string, bytes int64)

	// mu guards the fields below and all that they point to. A writer releases it with unlock.
	mu sync.RWMutex

	// classes has what each storage class offers, by name.
	classes map[string]*class
	// byPool has the classes that may draw on the same disks, by the Pool of their readings.
	byPool map[string][]*class
	// published finds the pool of each CSIStorageCapacity, by namespace and name.
	published map[string]*pool
	// measured and readyAgents are what is known of berth-agent: see agents.go.
	measured    measured.Classes
	readyAgents readyAgents
	// writtenBy is when each provisioner should have written the figures that new volumes have changed.
	writtenBy map[string]time.Time

	// stocks has the volumes that exist, and coming the bytes of those that are only held or asked for.
	stocks *storage.Stocks
	coming map[classOnHost]int64
	// homes has the home of each volume that follows its pod and has been seen in use, by the volume's name.
	homes map[string]string

	// claims has an entry for each claim or growth whose charge is held or asked.
	claims map[string]*entry
	// landed has the charges that are landed or found, by the volume's name, its grownKey or its moveKey.
	landed map[string]*charge
	// landedClaims has the UIDs of the claims of those volumes. Such a claim may still look unbound.
	landedClaims sets.Set[types.UID]
	// sequence counts the charges that have been made.
	sequence int64

	// holds are by owner, and heldVolumes counts the holds on each pre-made volume.
	holds       map[string]*hold
	heldVolumes map[string]int
	// failures are by claim and then by node.
	failures map[string]map[string]*failure

	// newPools is true if a pool has appeared, or a class is read otherwise, since the charges were attached to pools.
	newPools bool
	// freeBefore has the free space, as it was, of the pools that the current writer has touched.
	freeBefore map[*pool]int64
}

// New returns an empty ledger. freed is told when a pool of a class may have room for up to so many bytes. It must not
// call the ledger.
func New(lookup Lookup, clock clock.PassiveClock, freed func(class string, bytes int64)) *Ledger {
	return &Ledger{
		lookup:       lookup,
		clock:        clock,
		freed:        freed,
		classes:      map[string]*class{},
		published:    map[string]*pool{},
		readyAgents:  readyAgents{},
		byPool:       map[string][]*class{},
		writtenBy:    map[string]time.Time{},
		stocks:       storage.NewStocks(),
		coming:       map[classOnHost]int64{},
		homes:        map[string]string{},
		claims:       map[string]*entry{},
		landed:       map[string]*charge{},
		landedClaims: sets.New[types.UID](),
		holds:        map[string]*hold{},
		heldVolumes:  map[string]int{},
		failures:     map[string]map[string]*failure{},
		freeBefore:   map[*pool]int64{},
	}
}

// Expire ends the charges and the pauses whose time is up. Call it about once a second.
func (l *Ledger) Expire() {
	l.mu.Lock()
	defer l.unlock()
	now := l.clock.Now()
	l.expireLanded(now)
	l.expirePauses(now)
}
