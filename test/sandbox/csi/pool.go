package csi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// Pool is the space that one storage class has in one topology segment.
type Pool struct {
	// Class is the name of the storage class.
	Class string
	// SharedWith are more classes that draw on it. Each has a CSIStorageCapacity of its own.
	SharedWith []string
	// Topology is the labels of the nodes that reach the pool. Empty means every node.
	Topology map[string]string
	// Size is the pool's total space.
	Size resource.Quantity
	// MoreDisks are the sizes of further disks beside that. A volume lies on one, and the pool publishes its emptiest.
	MoreDisks []resource.Quantity
	// MaxVolumeSize, unless zero, limits a single volume and is published as maximumVolumeSize.
	MaxVolumeSize resource.Quantity
	// PublishDelay, unless zero, replaces the driver's.
	PublishDelay time.Duration
	// Unpublished leaves the pool without a CSIStorageCapacity, so that a test can write its own.
	Unpublished bool
}

// LocalPool returns a pool on one node's own disk.
func LocalPool(class, node string, size resource.Quantity) Pool {
	return Pool{Class: class, Topology: map[string]string{corev1.LabelHostname: node}, Size: size}
}

// ZonalPool returns a pool that all nodes of a zone share.
func ZonalPool(class, zone string, size resource.Quantity) Pool {
	return Pool{Class: class, Topology: map[string]string{corev1.LabelTopologyZone: zone}, Size: size}
}

func (p *Pool) segment() string { return labels.Set(p.Topology).String() }

func (p *Pool) classes() []string { return append([]string{p.Class}, p.SharedWith...) }

type disk struct{ free int64 }

// pool is a Pool with its state. Driver.mu guards disks and figures.
type pool struct {
	Pool
	disks []*disk
	// figures are the measurements on their way to the API, oldest first.
	figures []figure
	// writing is held while a figure is written, to keep the figures in order. It is taken before Driver.mu.
	writing sync.Mutex
}

func (p *pool) emptiestDisk() *disk {
	return slices.MaxFunc(p.disks, func(a, b *disk) int { return cmp.Compare(a.free, b.free) })
}

func (p *pool) free() int64 { return p.emptiestDisk().free }

// check says why a volume on a disk cannot go from one size to another.
func (p *pool) check(on *disk, from, to int64) error {
	if !p.MaxVolumeSize.IsZero() && to > p.MaxVolumeSize.Value() {
		return fmt.Errorf("%s is more than the largest volume, %s", quantity(to), quantity(p.MaxVolumeSize.Value()))
	}
	if to-from > on.free {
		return fmt.Errorf("%w: %s requested, %s free in pool %s", errNoRoom, quantity(to-from), quantity(on.free), p.segment())
	}
	return nil
}

// class is what the driver keeps for each storage class.
type class struct {
	kind  Kind
	pools map[string]*pool // by segment
	// keySets are the distinct sets of topology keys, by which a node's pool is found without a scan.
	keySets                [][]string
	failures, overbookings int

	capacityHeld bool
	volumesHeld  bool
	heldClaims   sets.Set[cache.ObjectName]
}

// AddPool adds a pool, and returns once its first figure is published.
func (d *Driver) AddPool(ctx context.Context, spec Pool) error {
	p := &pool{Pool: spec, disks: []*disk{{free: spec.Size.Value()}}}
	for _, size := range spec.MoreDisks {
		p.disks = append(p.disks, &disk{free: size.Value()})
	}
	free := p.free()
	p.writing.Lock()
	defer p.writing.Unlock()
	for _, class := range p.classes() {
		if err := d.register(class, p); err != nil {
			return err
		}
	}
	if !d.publishes(p) {
		return nil
	}
	return d.writeCapacity(ctx, p, free)
}

// RemoveLocalPools removes the pools on a node's own disks and their capacity objects, as when the machine is lost.
// The PersistentVolumes stay.
func (d *Driver) RemoveLocalPools(ctx context.Context, node string) error {
	segment := labels.Set{corev1.LabelHostname: node}.String()
	var removed []*pool
	d.mu.Lock()
	for _, c := range d.classes {
		if p := c.pools[segment]; p != nil {
			delete(c.pools, segment)
			p.Unpublished = true
			p.figures = nil
			removed = append(removed, p)
		}
	}
	d.mu.Unlock()

	var errs []error
	for _, p := range removed {
		errs = append(errs, d.deleteCapacity(ctx, p))
	}
	return errors.Join(errs...)
}

func (d *Driver) register(class string, p *pool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.class(class)
	if c.pools[p.segment()] != nil {
		return fmt.Errorf("class %s already has a pool at %q", class, p.segment())
	}
	c.pools[p.segment()] = p
	keys := slices.Sorted(maps.Keys(p.Topology))
	if !slices.ContainsFunc(c.keySets, func(known []string) bool { return slices.Equal(known, keys) }) {
		c.keySets = append(c.keySets, keys)
	}
	return nil
}

// class returns the record of a class, making it on first use. The caller holds mu.
func (d *Driver) class(name string) *class {
	if d.classes[name] == nil {
		d.classes[name] = &class{pools: map[string]*pool{}, heldClaims: sets.New[cache.ObjectName]()}
	}
	return d.classes[name]
}

// poolOf returns the pool that a node reaches, or nil.
func (c *class) poolOf(node *corev1.Node) *pool {
	for _, keys := range c.keySets {
		segment := labels.Set{}
		for _, key := range keys {
			segment[key] = node.Labels[key]
		}
		if p := c.pools[segment.String()]; p != nil {
			return p
		}
	}
	return nil
}

// isLocal reports whether a class's pools are on single nodes. Such a driver has a provisioner on each node, and grows
// its volumes there.
func (d *Driver) isLocal(className string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.ContainsFunc(d.class(className).keySets, func(keys []string) bool { return slices.Contains(keys, corev1.LabelHostname) })
}

// emptiest returns the pool with the most free space, or nil.
func (c *class) emptiest() *pool {
	var best *pool
	for _, p := range c.pools {
		if best == nil || p.free() > best.free() {
			best = p
		}
	}
	return best
}

func quantity(bytes int64) *resource.Quantity { return resource.NewQuantity(bytes, resource.BinarySI) }
