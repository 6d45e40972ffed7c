package ledger

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/model/storage"
)

// These questions are a simulation's, which has no driver to answer them.

// CheckGrowth says whether the growth that a claim has been seen to ask for can be given. unmet is nil if so. isChecked is false if
// the growth lowers no figure that is published, and so is only taken to fit.
func (l *Ledger) CheckGrowth(claim *v1.PersistentVolumeClaim) (unmet *UnmetGrowth, isChecked bool) {
	l.read(l.hasNewPools, l.attachNewPools, func() {
		e := l.claims[growthKey(storage.Key(claim))]
		if e == nil {
			return
		}
		isChecked = slices.ContainsFunc(e.charge.shares, func(s *share) bool { return s.pool.figures.HasCapacity() })
		if e.charge.lacksRoomAtASite() {
			unmet = new(e.charge.unmetGrowth())
		}
	})
	return unmet, isChecked
}

// lacksRoomAtASite reports whether a site has pools of the charge's own class, and none of them can give it. A volume with replicas
// needs the room at each of its sites.
func (c *charge) lacksRoomAtASite() bool {
	return slices.ContainsFunc(c.sites, func(site map[string]string) bool {
		isThere := func(s *share) bool { return s.pool.class == c.class && s.pool.selector.Matches(labels.Set(site)) }
		isMet := func(s *share) bool { return isThere(s) && !s.unmet }
		return slices.ContainsFunc(c.shares, isThere) && !slices.ContainsFunc(c.shares, isMet)
	})
}

// FiguresWithout returns the CSIStorageCapacities that the deletion of a volume changes, as its driver would then publish them.
func (l *Ledger) FiguresWithout(pv *v1.PersistentVolume) []*storagev1.CSIStorageCapacity {
	l.mu.RLock()
	defer l.mu.RUnlock()
	class := volume.GetPersistentVolumeClass(pv)
	if l.classes[class] == nil {
		return nil
	}
	var changed []*storagev1.CSIStorageCapacity
	for _, p := range l.poolsLoweredBy(class, l.sitesOf(pv)...) {
		for _, object := range p.objects {
			// The agent publishes zero however far a disk is overbooked.
			if object.Capacity == nil || (measured.IsFigure(object) && object.Capacity.IsZero()) {
				continue
			}
			object = object.DeepCopy()
			if object.MaximumVolumeSize != nil && object.MaximumVolumeSize.Equal(*object.Capacity) {
				object.MaximumVolumeSize.Add(*pv.Spec.Capacity.Storage())
			}
			object.Capacity.Add(*pv.Spec.Capacity.Storage())
			changed = append(changed, object)
		}
	}
	return changed
}
