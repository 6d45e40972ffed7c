package csi

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// allocation is the space that one volume takes.
type allocation struct {
	pool *pool
	disk *disk
	size int64
	thin bool
}

// allocate takes space for a volume, once however often it is asked. With no node, the driver chooses the pool.
func (d *Driver) allocate(volume, className string, node *corev1.Node, size int64) (*pool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if a := d.allocations[volume]; a != nil {
		return a.pool, nil
	}
	var p *pool
	switch {
	case node == nil:
		p = d.class(className).emptiest()
	case d.failingNodes.Has(node.Name):
		return nil, fmt.Errorf("the disk of node %s is failing", node.Name)
	default:
		p = d.class(className).poolOf(node)
	}
	if p == nil {
		return nil, errors.New("no pool is within reach")
	}
	a := &allocation{pool: p, disk: p.emptiestDisk(), thin: d.class(className).kind.Thin}
	if err := d.resize(a, size); err != nil {
		return nil, err
	}
	d.allocations[volume] = a
	return p, nil
}

// grow makes a volume at least the given size.
func (d *Driver) grow(volume string, size int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.allocations[volume]
	if a == nil {
		return fmt.Errorf("volume %s is in no pool", volume)
	}
	return d.resize(a, max(size, a.size))
}

// release returns a volume's space to its pool.
func (d *Driver) release(volume string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if a := d.allocations[volume]; a != nil {
		delete(d.allocations, volume)
		d.giveBack(a)
	}
}

// giveBack frees the space of an allocation. The caller holds mu.
func (d *Driver) giveBack(a *allocation) {
	if !a.thin {
		a.disk.free += a.size
		d.measure(a.pool)
	}
}

// resize changes the space that an allocation takes, if it fits. The caller holds mu.
func (d *Driver) resize(a *allocation, size int64) error {
	if a.thin {
		a.size = size
		return nil
	}
	if err := a.pool.check(a.disk, a.size, size); err != nil {
		return err
	}
	a.disk.free -= size - a.size
	a.size = size
	d.measure(a.pool)
	return nil
}
