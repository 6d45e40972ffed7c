package csi

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

// FailNode makes every provisioning on a node fail, whatever room it publishes, until repair is called.
func (d *Driver) FailNode(node string) (repair func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failingNodes.Insert(node)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.failingNodes.Delete(node)
	}
}

// HoldVolumes keeps the claims of a class in flight: no volume is made or grown until release is called.
func (d *Driver) HoldVolumes(class string) (release func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.class(class)
	c.volumesHeld = true
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		c.volumesHeld = false
		for name := range c.heldClaims {
			d.claimQueue.Add(name)
		}
		c.heldClaims.Clear()
	}
}

// Failures returns how many times the driver has refused to provision a volume of a class.
func (d *Driver) Failures(class string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.class(class).failures
}

var errNoRoom = errors.New("no room")

// Overbookings returns how many of those refusals were for lack of room.
func (d *Driver) Overbookings(class string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.class(class).overbookings
}

func (d *Driver) countFailure(class string, cause error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.class(class).failures++
	if errors.Is(cause, errNoRoom) {
		d.class(class).overbookings++
	}
}

// holdBack reports whether the claim's class is held, and if so remembers the claim for the release.
func (d *Driver) holdBack(claim *corev1.PersistentVolumeClaim) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	c := d.class(volumehelper.GetPersistentVolumeClaimClass(claim))
	if c.volumesHeld {
		c.heldClaims.Insert(cache.MetaObjectToName(claim))
	}
	return c.volumesHeld
}
