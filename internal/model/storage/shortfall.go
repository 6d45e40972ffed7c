package storage

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Obstacle is a kind of Shortfall.
type Obstacle int

const (
	// NoVolume means that the class only has pre-made volumes, and none on the node is free and matches.
	NoVolume Obstacle = iota
	// NoPool means that the driver publishes capacity, but none for the node.
	NoPool
	// Failed means that provisioning the claim on the node has just failed.
	Failed
	// TooLarge means that one claim exceeds maximumVolumeSize.
	TooLarge
	// NoRoom means that the claims of one class together exceed the free space.
	NoRoom
)

// Shortfall is why a request does not fit a node.
type Shortfall struct {
	Obstacle Obstacle
	Class    string
	// Claims are the names of the claims concerned.
	Claims []string
	// Needed is their size and Available the most that could be had. InFlight is how much is promised to others.
	Needed, Available, InFlight int64
}

// Closer reports whether a shortfall is nearer to a fit than another.
func (s *Shortfall) Closer(other *Shortfall) bool {
	return cmp.Or(cmp.Compare(s.Obstacle, other.Obstacle), cmp.Compare(s.Available, other.Available)) > 0
}

// Reason is the shortfall as a filter reports it. It has no numbers, so that the scheduler can count alike nodes.
func (s *Shortfall) Reason() string {
	switch s.Obstacle {
	case NoVolume:
		return "node(s) didn't find available persistent volumes to bind"
	case NoPool:
		return "node(s) had no published capacity of the storage class"
	case Failed:
		return "node(s) had just failed to provision the volume"
	case TooLarge:
		return "node(s) could not make a volume that large"
	default:
		return "node(s) did not have enough free storage"
	}
}

// Explain gives the numbers and the remedy, for the closest shortfall of all nodes.
func (s *Shortfall) Explain() string {
	subject := "claim " + s.Claims[0]
	if len(s.Claims) > 1 {
		subject = "claims " + strings.Join(s.Claims, " and ")
	}
	subject += " of class " + s.Class
	switch s.Obstacle {
	case NoVolume:
		return fmt.Sprintf("%s: no free PersistentVolume matches; add one of at least %s", subject, formatBytes(s.Needed))
	case NoPool:
		return subject + ": its driver publishes no CSIStorageCapacity for these nodes; check that it runs there"
	case Failed:
		return subject + ": provisioning failed, and that node is tried again after a pause; see the claim's events"
	case TooLarge:
		return fmt.Sprintf("%s: %s needed, and the largest volume is %s at best; ask for less, or add a larger disk",
			subject, formatBytes(s.Needed), formatBytes(s.Available))
	}
	promised := ""
	if s.InFlight > 0 {
		promised = " (after " + formatBytes(s.InFlight) + " promised to other claims)"
	}
	return fmt.Sprintf("%s: %s needed, %s at best%s; add %s of disk, or ask for less",
		subject, formatBytes(s.Needed), formatBytes(s.Available), promised, formatBytes(s.Needed-s.Available))
}

func formatBytes(bytes int64) string {
	const mebibyte = 1 << 20
	if bytes > mebibyte {
		bytes -= bytes % mebibyte
	}
	return resource.NewQuantity(bytes, resource.BinarySI).String()
}
