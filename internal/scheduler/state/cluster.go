// Package state is what Berth's plugins know of a live cluster and have promised in it: members, disk in flight,
// reservations, seats and the groups that wait to start. All of it is derived again from API objects after a restart.
//
// Members are read from the informers' indexes, which are never behind the scheduler's snapshot, and a reservation
// stays until those show its pod bound. So a member is never missing from both.
//
// Locks are taken in the order Cluster, ledger.Ledger, wake.Waker. None is held while the framework runs a plugin.
package state

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/metrics"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/ledger"
	"berth.dev/berth/internal/source/declared"
)

// tick is how often changed groups are derived again and timers are checked, when no pod is being scheduled.
const tick = 250 * time.Millisecond

type clockKey struct{}

// WithClock returns a context for a scheduler whose seats and charges expire by another clock than the real one. A
// plugin's factory has no other way to be handed one.
func WithClock(ctx context.Context, c clock.PassiveClock) context.Context {
	return context.WithValue(ctx, clockKey{}, c)
}

func clockIn(ctx context.Context) clock.PassiveClock {
	if c, ok := ctx.Value(clockKey{}).(clock.PassiveClock); ok {
		return c
	}
	return clock.RealClock{}
}

// Cluster is shared by all of Berth's plugins in all profiles of one scheduler.
type Cluster struct {
	Objects
	Index  *group.Index
	Ledger *ledger.Ledger

	handle  fwk.Handle
	clock   clock.PassiveClock
	waker   *requeue.Waker
	sources *declared.Resources
	// settings and profiles do not change once the informers have started.
	settings *Settings
	profiles map[string]Profile
	synced   chan struct{}
	fleet    atomic.Pointer[fleetAt]
	// nodeChanges counts the events that outdate a fleet.
	nodeChanges atomic.Int64

	// dirty are the databases to derive again. It has a lock of its own, so that handlers do not wait for that.
	dirtyMu sync.Mutex
	dirty   sets.Set[group.Key]

	mu           sync.RWMutex
	records      map[group.Key]*record
	reservations map[types.UID]*reservation
	nodes        map[string]*nodeRecord
	// busy are the records that have a timer running.
	busy sets.Set[*record]
	// stranded are the databases with a member whose node is gone, and may come back.
	stranded sets.Set[group.Key]
	// arrivals says when each pending pod was first seen, or is zero once its policies have been read.
	arrivals  map[types.UID]time.Time
	evictions evictions
}

type fleetAt struct {
	*topology.Fleet
	changes int64
}

// The topics that pods wait for, besides a group.Key for any change to that database.
type (
	// anyNode is a change of the nodes, classes or drivers.
	anyNode struct{}
	// policiesIn is a change of the policies or declared sizes of a namespace.
	policiesIn string
	roomIn     string // A storage class.
	seatOn     string // A node.
	healthOf   group.Key
)

var (
	registryMu sync.Mutex
	registry   = map[informers.SharedInformerFactory]*Cluster{}
)

// For returns the Cluster of the scheduler that a handle belongs to. Call it from a plugin's factory.
func For(ctx context.Context, handle fwk.Handle) (*Cluster, error) {
	registryMu.Lock()
	defer registryMu.Unlock()
	factory := handle.SharedInformerFactory()
	if c := registry[factory]; c != nil {
		return c, nil
	}
	c, err := newCluster(ctx, handle)
	if err != nil {
		return nil, err
	}
	registry[factory] = c
	context.AfterFunc(ctx, func() {
		registryMu.Lock()
		defer registryMu.Unlock()
		delete(registry, factory)
	})
	return c, nil
}

func newCluster(ctx context.Context, handle fwk.Handle) (*Cluster, error) {
	factory := handle.SharedInformerFactory()
	c := &Cluster{
		Objects: newObjects(factory),
		Index: &group.Index{
			Pods:         factory.Core().V1().Pods().Informer().GetIndexer(),
			Claims:       factory.Core().V1().PersistentVolumeClaims().Informer().GetIndexer(),
			Volumes:      factory.Core().V1().PersistentVolumes().Informer().GetIndexer(),
			StatefulSets: factory.Apps().V1().StatefulSets().Informer().GetIndexer(),
		},
		handle: handle, profiles: map[string]Profile{}, synced: make(chan struct{}), dirty: sets.New[group.Key](),
		records: map[group.Key]*record{}, reservations: map[types.UID]*reservation{}, nodes: map[string]*nodeRecord{},
		busy: sets.New[*record](), stranded: sets.New[group.Key](),
		arrivals: map[types.UID]time.Time{}, evictions: newEvictions(),
		clock: clockIn(ctx),
	}
	c.waker = requeue.New(ctx, func(pod *v1.Pod) {
		handle.Activate(klog.FromContext(ctx), map[string]*v1.Pod{pod.Name: pod})
	})
	c.Ledger = ledger.New(c.Objects, c.clock, func(class string, bytes int64) {
		c.waker.Offer(roomIn(class), bytes)
	})
	if err := errors.Join(c.Index.AddIndexers(), c.Index.Pods.AddIndexers(podIndexers())); err != nil {
		return nil, fmt.Errorf("indexing informers: %w", err)
	}
	handlers, err := c.addHandlers(factory)
	if err != nil {
		return nil, fmt.Errorf("adding event handlers: %w", err)
	}
	metrics.Register(c.holdings)
	go c.run(ctx, handlers)
	return c, nil
}

func (c *Cluster) run(ctx context.Context, handlers []cache.InformerSynced) {
	if !cache.WaitForCacheSync(ctx.Done(), handlers...) {
		return
	}
	// A claim that was listed before its node or its volume could not be charged then.
	for _, claim := range c.Index.Claims.List() {
		c.Ledger.ObserveClaim(claim.(*v1.PersistentVolumeClaim))
		c.markClaim(claim.(*v1.PersistentVolumeClaim))
	}
	close(c.synced)
	last := c.clock.Now()
	wait.UntilWithContext(ctx, func(context.Context) {
		now := c.clock.Now()
		c.Ledger.Expire()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.refreshDirty()
		for rec := range c.busy {
			c.age(rec, now.Sub(last))
		}
		c.expireEvictions(now)
		last = now
	}, tick)
}

// Sync brings the Cluster up to date with the informers. The scheduler waits for its own handlers at start-up, but not
// for a plugin's, so the first call waits for those.
func (c *Cluster) Sync(ctx context.Context) error {
	select {
	case <-c.synced:
	case <-ctx.Done():
		return ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refreshDirty()
	return nil
}

// Fleet returns the nodes. It is built again only after one has come, gone or moved.
func (c *Cluster) Fleet() *topology.Fleet {
	changes := c.nodeChanges.Load()
	if f := c.fleet.Load(); f != nil && f.changes == changes {
		return f.Fleet
	}
	nodes, _ := c.nodeLister.List(labels.Everything()) // A lister does not fail.
	f := &fleetAt{topology.NewFleet(nodes), changes}
	c.fleet.Store(f)
	return f.Fleet
}
