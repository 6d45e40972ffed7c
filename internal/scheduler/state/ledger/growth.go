package ledger

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/storage"
)

// An expansion has three steps: the claim asks for more, the resizer writes the new size into the volume, and the claim's
// status catches up once the node has done its part. A driver may take the space at the second step or at the third,
// which waits for a pod to mount the volume. So the growth is charged from the first until settleTime after the third.

// growthKey names the entry for growth that a claim has asked for, and its volume does not show yet.
func growthKey(claimKey string) string { return claimKey + "/growth" }

// grownKey names the landed charge for a volume's growth to its present size.
func grownKey(pv *v1.PersistentVolume) string {
	return fmt.Sprint(pv.Name, "/", storage.BytesOf(pv.Spec.Capacity))
}

func (l *Ledger) observeGrowth(claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) {
	key := growthKey(storage.Key(claim))
	growth := storage.Size(claim) - storage.BytesOf(pv.Spec.Capacity)
	stage := claim.Status.AllocatedResourceStatuses[v1.ResourceStorage]
	switch {
	case growth > 0 && stage != v1.PersistentVolumeClaimControllerResizeInfeasible:
		l.entry(key).selected = &demand{pv.Spec.StorageClassName, storage.Site(pv), growth, noSeats}
	case l.claims[key] == nil:
		// After a restart, only the claim's status tells of growth that the volume already shows.
		pending := storage.BytesOf(pv.Spec.Capacity) - storage.BytesOf(claim.Status.Capacity)
		if awaitsNode(claim) && pending > 0 && l.landed[grownKey(pv)] == nil {
			l.landGrowth(pv, pending)
		}
		return
	case growth <= 0 && storage.BytesOf(claim.Status.Capacity) < storage.Size(claim):
		return // The volume has just grown, and ObserveVolume is about to take over the charge.
	default:
		l.claims[key].selected = nil
	}
	l.settle(key)
}

// landGrowth moves the charge for a claim's growth to its volume, which now shows it.
func (l *Ledger) landGrowth(pv *v1.PersistentVolume, growth int64) {
	ref := pv.Spec.ClaimRef
	if ref == nil {
		return
	}
	earlier := l.take(growthKey(ref.Namespace + "/" + ref.Name))
	l.addLanded(grownKey(pv), earlier, pv, growth, l.clock.Now())
	l.landed[grownKey(pv)].grown = pv
	l.dropIfHopeless(grownKey(pv))
}

// dropIfHopeless ends a landed charge for growth that its pool cannot give. The resizer has promised what the node will
// refuse for ever, and the charge would close the pool to everyone else.
func (l *Ledger) dropIfHopeless(key string) {
	c := l.landed[key]
	exceeds := func(s *share) bool { return s.pool.capacity != unknown && c.due(s) > s.pool.capacity }
	if c.grown != nil && slices.ContainsFunc(c.shares, exceeds) {
		l.dropLanded(key)
	}
}

// nodeHasYetToGrow reports whether a charge is for growth that the node will still take.
func (l *Ledger) nodeHasYetToGrow(c *charge) bool {
	if c.grown == nil {
		return false
	}
	ref := c.grown.Spec.ClaimRef
	claim := l.objects.Claim(ref.Namespace, ref.Name)
	if claim == nil || claim.UID != ref.UID {
		return false
	}
	return awaitsNode(claim) && storage.BytesOf(claim.Status.Capacity) < storage.BytesOf(c.grown.Spec.Capacity)
}

// awaitsNode reports whether an expansion is at its third step, and the node has not given it up.
func awaitsNode(claim *v1.PersistentVolumeClaim) bool {
	stage := claim.Status.AllocatedResourceStatuses[v1.ResourceStorage]
	if stage != "" {
		return stage == v1.PersistentVolumeClaimNodeResizePending || stage == v1.PersistentVolumeClaimNodeResizeInProgress
	}
	// An older resizer sets only a condition.
	return slices.ContainsFunc(claim.Status.Conditions, func(c v1.PersistentVolumeClaimCondition) bool {
		return c.Type == v1.PersistentVolumeClaimFileSystemResizePending && c.Status == v1.ConditionTrue
	})
}
