package csi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	storageapply "k8s.io/client-go/applyconfigurations/storage/v1"
)

// CapacityNamespace holds the driver's CSIStorageCapacity objects.
const CapacityNamespace = metav1.NamespaceSystem

// figure is one measurement of a pool's free space. By the time it is due, the pool may have changed again.
type figure struct {
	free int64
	due  time.Time
}

// HoldCapacity stops the figures of a class from arriving, until release is called. They queue up meanwhile.
func (d *Driver) HoldCapacity(class string) (release func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.class(class)
	c.capacityHeld = true
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		c.capacityHeld = false
		for _, p := range c.pools {
			d.publishQueue.Add(p)
		}
	}
}

// PublishNext publishes the oldest waiting figure of each pool of a class, whether or not it is held or due.
// A figure is measured each time a volume is made, grown or deleted.
func (d *Driver) PublishNext(ctx context.Context, class string) error {
	var pools []*pool
	d.mu.Lock()
	for _, p := range d.class(class).pools {
		pools = append(pools, p)
	}
	d.mu.Unlock()
	for _, p := range pools {
		if err := d.publish(ctx, p, func() int { return min(1, len(p.figures)) }); err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) publishes(p *pool) bool { return !p.Unpublished && !d.options.NoCapacityTracking }

// measure sends the pool's present free space on its way. The caller holds mu.
func (d *Driver) measure(p *pool) {
	if !d.publishes(p) {
		return
	}
	delay := cmp.Or(p.PublishDelay, d.options.PublishDelay)
	p.figures = append(p.figures, figure{free: p.free(), due: time.Now().Add(delay)})
	d.publishQueue.AddAfter(p, delay)
}

// syncCapacity publishes the newest figure that is due, and comes back for the next.
func (d *Driver) syncCapacity(ctx context.Context, p *pool) error {
	return d.publish(ctx, p, func() int {
		if d.class(p.Class).capacityHeld {
			return 0
		}
		for i, f := range p.figures {
			if wait := time.Until(f.due); wait > 0 {
				d.publishQueue.AddAfter(p, wait)
				return i
			}
		}
		return len(p.figures)
	})
}

// publish lets the pool's oldest figures arrive. count, called with mu held, says how many.
func (d *Driver) publish(ctx context.Context, p *pool, count func() int) error {
	p.writing.Lock()
	defer p.writing.Unlock()

	d.mu.Lock()
	arrived := p.figures[:count()]
	d.mu.Unlock()
	if len(arrived) == 0 {
		return nil
	}
	if err := d.writeCapacity(ctx, p, arrived[len(arrived)-1].free); err != nil {
		return err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	p.figures = p.figures[min(len(arrived), len(p.figures)):] // The pool may have been removed meanwhile.
	return nil
}

func (d *Driver) writeCapacity(ctx context.Context, p *pool, free int64) error {
	for _, class := range p.classes() {
		if err := d.writeCapacityOf(ctx, class, p, free); err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) writeCapacityOf(ctx context.Context, class string, p *pool, free int64) error {
	capacity := storageapply.CSIStorageCapacity(capacityName(class, p), CapacityNamespace).
		WithLabels(map[string]string{"csi.storage.k8s.io/drivername": d.options.Name}).
		WithStorageClassName(class).
		WithNodeTopology(metaapply.LabelSelector().WithMatchLabels(p.Topology)).
		WithCapacity(*quantity(free))
	if !p.MaxVolumeSize.IsZero() {
		capacity.WithMaximumVolumeSize(*quantity(min(free, p.MaxVolumeSize.Value())))
	}
	_, err := d.client.StorageV1().CSIStorageCapacities(CapacityNamespace).
		Apply(ctx, capacity, metav1.ApplyOptions{FieldManager: d.options.Name, Force: true})
	if err != nil {
		return fmt.Errorf("publishing the capacity of class %s at %q: %w", class, p.segment(), err)
	}
	return nil
}

func (d *Driver) deleteCapacity(ctx context.Context, p *pool) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	var errs []error
	for _, class := range p.classes() {
		err := d.client.StorageV1().CSIStorageCapacities(CapacityNamespace).Delete(ctx, capacityName(class, p), metav1.DeleteOptions{})
		errs = append(errs, ignoreNotFound(err))
	}
	return errors.Join(errs...)
}

func capacityName(class string, p *pool) string {
	sum := sha256.Sum256([]byte(class + "/" + p.segment()))
	return fmt.Sprintf("csisc-%x", sum[:8])
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
