package storage

import (
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Unpublished stands for a figure that a driver leaves out.
const Unpublished int64 = -1

// Figures are what a driver publishes of a pool. Either may be Unpublished.
type Figures struct {
	// Capacity is the free space.
	Capacity int64
	// Largest is the size of the largest volume that can be made.
	Largest int64
}

// NoFigures returns the figures of a pool of which nothing is published.
func NoFigures() Figures { return Figures{Capacity: Unpublished, Largest: Unpublished} }

// FiguresOf reads the figures of a CSIStorageCapacity.
func FiguresOf(object *storagev1.CSIStorageCapacity) Figures {
	return Figures{Capacity: figure(object.Capacity), Largest: figure(object.MaximumVolumeSize)}
}

func figure(q *resource.Quantity) int64 {
	if q == nil {
		return Unpublished
	}
	return BytesOf(v1.ResourceList{v1.ResourceStorage: *q})
}

// HasCapacity reports whether the free space is published.
func (f Figures) HasCapacity() bool { return f.Capacity != Unpublished }

func (f Figures) hasLargest() bool { return f.Largest != Unpublished }

// Usable reports whether anything is published. The volume binder, too, takes a pool without figures to have no room.
func (f Figures) Usable() bool { return f.HasCapacity() || f.hasLargest() }

// FallSince returns by how much the free space is less than it was. It is 0 unless both figures are published.
func (f Figures) FallSince(before Figures) int64 {
	if !f.HasCapacity() || !before.HasCapacity() {
		return 0
	}
	return max(before.Capacity-f.Capacity, 0)
}

// LoosenedSince reports whether a claim that was refused may fit for a reason other than more free space: a figure has
// come or gone, or larger volumes can be made.
func (f Figures) LoosenedSince(before Figures) bool {
	return f.HasCapacity() != before.HasCapacity() || f.hasLargest() != before.hasLargest() || f.Largest > before.Largest
}

// Check reports whether a usable pool can meet a need, and if it cannot, why. free is its capacity less what is promised
// to others. The claims must fit that together, and each must fit Largest alone.
func (f Figures) Check(need *Need, free int64) (shortfall Shortfall, fits bool) {
	if f.HasCapacity() && need.Bytes > free {
		shortfall = need.Unmet(NoRoom)
		shortfall.Available = max(free, 0)
		shortfall.InFlight = f.Capacity - free
		return shortfall, false
	}
	if f.hasLargest() && need.largestBytes > f.Largest {
		return Shortfall{
			Obstacle:  TooLarge,
			Class:     need.Class,
			Claims:    []string{need.largestClaim},
			Needed:    need.largestBytes,
			Available: f.Largest,
		}, false
	}
	return Shortfall{}, true
}
