package ledger

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
)

// A driver may take the space for an expansion when the resizer grows the volume, or when the node does its part, which
// waits for a pod to mount the volume. So growth is charged from when the claim asks for it until settleTime after the
// node is done. Its charge is asked until the volume shows the new size, and landed from then on.

// growthKey names the entry for growth that a claim has asked for, and its volume does not show yet.
func growthKey(claimKey string) string { return claimKey + "/growth" }

// grownKey names the landed charge for a volume's growth to its present size.
func grownKey(pv *v1.PersistentVolume) string {
	return fmt.Sprint(pv.Name, "/", storage.BytesOf(pv.Spec.Capacity))
}

// observeGrowth makes the charge for a bound claim's growth agree with the claim.
func (l *Ledger) observeGrowth(claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) {
	key := growthKey(storage.Key(claim))
	if grown := l.landed[grownKey(pv)]; grown != nil {
		l.relocate(grown, l.sitesOf(pv)) // At start-up it may have been seen before its node.
	}
	switch {
	case storage.GrowthAsked(claim, pv) > 0:
		d := l.demandOf(claim, l.sitesOf(pv)...)
		d.class = volume.GetPersistentVolumeClass(pv)
		d.bytes = l.rounded(d.class, storage.Size(claim)) - storage.BytesOf(pv.Spec.Capacity)
		d.wish = wishGrowth
		l.ensureEntry(key).selected = &d
		l.settle(key)
	case l.claims[key] == nil:
		// After a restart, only the claim's status tells of growth that the volume already shows.
		pending := storage.GrowthAwaitingNode(claim, pv)
		if pending > 0 && l.landed[grownKey(pv)] == nil {
			l.landGrowth(pv, pending)
		}
	case storage.JustGrown(claim, pv):
		// ObserveVolume is about to take over the charge.
	default:
		l.unselect(key)
	}
}

// landGrowth moves the charge for a claim's growth to its volume, which shows it.
func (l *Ledger) landGrowth(pv *v1.PersistentVolume, growth int64) {
	ref := pv.Spec.ClaimRef
	if ref == nil {
		return
	}
	key := grownKey(pv)
	earlier := l.take(growthKey(claimKeyOf(ref)))
	c := l.addLanded(key, earlier, pv, growth, l.clock.Now())
	l.relocate(c, l.sitesOf(pv))
	c.grown = pv
	l.change(c, func() { c.wish = wishGrowth })
}

// nodeHasYetToGrow reports whether a charge is for growth that the node will still take.
func (l *Ledger) nodeHasYetToGrow(c *charge) bool {
	if c.grown == nil {
		return false
	}
	ref := c.grown.Spec.ClaimRef
	claim := l.lookup.Claim(ref.Namespace, ref.Name)
	if claim == nil || claim.UID != ref.UID {
		return false
	}
	return storage.GrowthAwaitingNode(claim, c.grown) > 0
}
