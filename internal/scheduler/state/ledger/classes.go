package ledger

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// class is what one storage class has to offer. Once made, it is never removed.
type class struct {
	// reading is of object, which is the latest version that ObserveClass has been told of.
	object  *storagev1.StorageClass
	reading *drivers.Reading

	pools           storage.Segments[*pool]
	poolsBySelector map[string]*pool
	// premade are the volumes that wait for a claim.
	premade       storage.Segments[*v1.PersistentVolume]
	premadeByName map[string]*v1.PersistentVolume

	// poolsByNode has the pools of each node of indexedFleet. That is set to nil when a pool comes or goes.
	poolsByNode  [][]*pool
	indexedFleet *topology.Fleet
}

// ensureClass is for writers. A reader looks in l.classes, and may find nil.
func (l *Ledger) ensureClass(name string) *class {
	if c := l.classes[name]; c != nil {
		return c
	}
	c := &class{poolsBySelector: map[string]*pool{}, premadeByName: map[string]*v1.PersistentVolume{}}
	l.classes[name] = c
	l.reread(c, cmp.Or(l.lookup.Class(name), unseenClass(name)))
	return c
}

func (c *class) addPool(p *pool) {
	c.pools.Add(p.required, p)
	c.poolsBySelector[p.selector.String()] = p
	c.indexedFleet = nil
}

func (c *class) removePool(p *pool) {
	c.pools.Remove(p.required, p)
	delete(c.poolsBySelector, p.selector.String())
	c.indexedFleet = nil
}

// hasPools reports whether the class, which may be nil, has any pool.
func (c *class) hasPools() bool { return c != nil && len(c.poolsBySelector) > 0 }

// poolsAt returns the pools within reach of a site. The class may be nil.
func (c *class) poolsAt(site map[string]string) []*pool {
	if c == nil {
		return nil
	}
	var pools []*pool
	for p := range c.pools.Near(site) {
		if p.selector.Matches(labels.Set(site)) {
			pools = append(pools, p)
		}
	}
	return pools
}

// needsIndex reports whether poolsByNode must be made again before it is read for a fleet. The class may be nil.
func (c *class) needsIndex(fleet *topology.Fleet) bool {
	return c.hasPools() && c.indexedFleet != fleet
}

// index brings poolsByNode up to date for a fleet.
func (c *class) index(fleet *topology.Fleet) {
	if !c.needsIndex(fleet) {
		return
	}
	c.indexedFleet = fleet
	c.poolsByNode = make([][]*pool, fleet.Len())
	for node := range c.poolsByNode {
		c.poolsByNode[node] = c.poolsAt(fleet.Node(node).Labels)
	}
}
