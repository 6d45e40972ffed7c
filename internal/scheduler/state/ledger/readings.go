package ledger

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/storage"
)

// A driver publishes a figure for each class, even where several classes draw on the same disks. So each class keeps its own
// pools, and a charge is booked against those of all the classes that share its disks. Each figure then covers it in its own
// time.

// ObserveClass records that a storage class is new, or that its annotations may have changed. One that is deleted is read as
// before, since its volumes remain. If its volumes now live otherwise, the caller must repeat ObserveUse for their pods.
func (l *Ledger) ObserveClass(name string) (livesOtherwise bool) {
	l.mu.Lock()
	defer l.unlock()
	c := l.ensureClass(name)
	before := c.reading.Volumes
	if object := l.lookup.Class(name); object != nil && object != c.object {
		l.reread(c, object)
	}
	if c.reading.Volumes == before {
		return false
	}
	l.restock(name)
	return true
}

// reread reads a class anew, and has the charges booked again if that bears on them.
func (l *Ledger) reread(c *class, object *storagev1.StorageClass) {
	before := c.reading
	c.object = object
	c.reading = l.measured.Read(object)
	if before != nil && before.Pool == c.reading.Pool && before.Bare == c.reading.Bare && before.Capacity == c.reading.Capacity {
		return
	}
	if before != nil {
		l.byPool[before.Pool] = slices.DeleteFunc(l.byPool[before.Pool], func(other *class) bool { return other == c })
	}
	l.byPool[c.reading.Pool] = append(l.byPool[c.reading.Pool], c)
	l.newPools = true
}

// unseenClass stands in for a class whose capacity or volumes are seen before it is.
func unseenClass(name string) *storagev1.StorageClass {
	return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// readingOf is for readers, which may find a class in the store before ObserveClass is told of it.
func (l *Ledger) readingOf(object *storagev1.StorageClass) *drivers.Reading {
	if c := l.classes[object.Name]; c != nil && c.object == object {
		return c.reading
	}
	return l.measured.Read(object)
}

// Tracks reports whether a capacity that Berth goes by is published for a class, by its driver or by berth-agent.
func (l *Ledger) Tracks(class *storagev1.StorageClass) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.tracked(class)
}

func (l *Ledger) tracked(class *storagev1.StorageClass) bool {
	reading := l.readingOf(class)
	isPublished := reading.Measured || storage.PublishesCapacity(l.lookup.Driver(class.Provisioner))
	return isPublished && reading.Capacity != drivers.Ignore
}

// sharing yields the classes that draw on the same disks as the named one, with that one.
func (l *Ledger) sharing(name string) iter.Seq[*class] {
	return func(yield func(*class) bool) {
		c := l.classes[name]
		if c == nil {
			return
		}
		for _, other := range l.byPool[c.reading.Pool] {
			if !c.reading.SharesPool(other.reading) {
				continue
			}
			if !yield(other) {
				return
			}
		}
	}
}

// share reports whether two classes draw on the same disks.
func (l *Ledger) share(name, other string) bool {
	a, b := l.classes[name], l.classes[other]
	return name == other || (a != nil && b != nil && a.reading.SharesPool(b.reading))
}

// lowers reports whether a volume of one class lowers the figures of another, or of the same.
func lowers(volumes, figures *drivers.Reading) bool {
	return volumes.SharesPool(figures) && volumes.Capacity != drivers.Each && figures.Capacity.Falls()
}

// poolsLoweredBy returns the pools whose figures fall when a volume of a class is made at some sites.
func (l *Ledger) poolsLoweredBy(name string, sites ...map[string]string) []*pool {
	var pools []*pool
	for other := range l.sharing(name) {
		if !lowers(l.classes[name].reading, other.reading) {
			continue
		}
		for _, site := range sites {
			pools = append(pools, other.poolsAt(site)...)
		}
	}
	return pools
}

// rounded returns what the driver of a class takes for so many bytes.
func (l *Ledger) rounded(name string, bytes int64) int64 {
	class := l.lookup.Class(name)
	if class == nil {
		return bytes
	}
	return l.readingOf(class).Round(bytes)
}

// Misread returns what is wrong with the annotations of a class in which one of the claims is still to get a volume, or nil.
func (l *Ledger) Misread(claims []*v1.PersistentVolumeClaim) *drivers.Fault {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, claim := range claims {
		class := l.lookup.Class(volume.GetPersistentVolumeClaimClass(claim))
		if !storage.Unplaced(claim) || !storage.Delayed(class) {
			continue
		}
		if faults := l.readingOf(class).Faults; len(faults) > 0 {
			return &faults[0]
		}
	}
	return nil
}
