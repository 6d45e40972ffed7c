package storage

import (
	"cmp"
)

// Obstacle is a kind of Shortfall.
type Obstacle int

const (
	// NoVolume means that the class only has pre-made volumes, and none on the node is free and matches.
	NoVolume Obstacle = iota
	// SourceUnbound means that the claim is a clone that must be made where its source is, and the source has no volume yet.
	SourceUnbound
	// AwayFromSource means that the claim is a clone, which its driver makes only where its source is.
	AwayFromSource
	// NoPool means that the driver publishes capacity, but none for the node.
	NoPool
	// Unmeasured means that berth-agent publishes the class's capacity, but has no current figure for the node.
	Unmeasured
	// Failed means that provisioning the claim on the node has just failed.
	Failed
	// TooLarge means that one claim exceeds maximumVolumeSize.
	TooLarge
	// NoRoom means that the claims of one pool together exceed the free space.
	NoRoom
)

// Shortfall is why a request does not fit a node.
type Shortfall struct {
	Obstacle Obstacle
	Class    string
	// Beside are the other classes of those claims, which share the pool.
	Beside []string
	// Claims are the names of the claims concerned.
	Claims []string
	// Source is the claim that is cloned, for SourceUnbound and AwayFromSource.
	Source string
	// Presumed is true if the driver is not known to clone only at the source, but a wrong guess would strand the pod.
	Presumed bool
	// Moves is true if a volume that exists is among them, and would be rebuilt on the node.
	Moves bool
	// Needed is their size and Available the most that could be had. InFlight is how much is promised to others.
	Needed, Available, InFlight int64
}

// Closer reports whether a shortfall is nearer to a fit than another.
func (s *Shortfall) Closer(other *Shortfall) bool {
	return cmp.Or(cmp.Compare(s.Obstacle, other.Obstacle), cmp.Compare(s.Available, other.Available)) > 0
}
