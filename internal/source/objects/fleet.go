package objects

import (
	"sync"
	"sync/atomic"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"

	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/topology"
)

// FleetCache keeps the fleet of an informer's nodes. Building one costs a pass over all nodes, so it is built again only
// after a node has come, gone or moved. It is safe for concurrent use.
type FleetCache struct {
	// PassingTaints are as for [topology.NewFleet]. Set them before the informer starts.
	PassingTaints []string

	nodes corelisters.NodeLister
	// outdated is set without the lock, so that an event handler never waits for a build.
	outdated atomic.Bool

	mu    sync.Mutex
	fleet *topology.Fleet
}

// NewFleetCache returns a cache that the caller must tell of every change of a node, through NodeChanged.
func NewFleetCache(nodes corelisters.NodeLister) *FleetCache {
	return &FleetCache{nodes: nodes}
}

// NodeChanged takes a node's old and new version, either of which may be nil, and reports whether the fleet is outdated
// by it. A heartbeat does not outdate it.
func (c *FleetCache) NodeChanged(before, after *v1.Node) bool {
	isUpdate := before != nil && after != nil
	if isUpdate && !topology.Moved(before, after) && !prospect.MarksDiffer(before, after) {
		return false
	}
	c.outdated.Store(true)
	return true
}

// Fleet returns the nodes. It returns the same pointer until they change, so callers may cache by it.
func (c *FleetCache) Fleet() *topology.Fleet {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The flag is cleared before the list, so a change during the build outdates its result.
	outdated := c.outdated.Swap(false)
	if outdated || c.fleet == nil {
		nodes, _ := c.nodes.List(labels.Everything()) // A lister does not fail.
		c.fleet = topology.NewFleet(nodes, c.PassingTaints...)
	}
	return c.fleet
}
