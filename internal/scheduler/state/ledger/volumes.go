package ledger

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
)

// ObserveVolume records a new or changed volume. before is nil if there is no earlier version to compare with.
func (l *Ledger) ObserveVolume(before, pv *v1.PersistentVolume) {
	l.mu.Lock()
	defer l.unlock()
	l.ensureClass(volume.GetPersistentVolumeClass(pv))
	l.stock(pv)
	if before != nil {
		l.removePremade(before)
	}
	if awaitsClaim(pv) {
		l.addPremade(pv)
		return
	}
	if pv.Spec.ClaimRef == nil {
		return
	}
	if pv.Status.Phase != v1.VolumeReleased {
		l.land(pv)
	} else if isKept(pv) {
		l.findKept(pv)
	}
	if before == nil || before.UID != pv.UID {
		return
	}
	growth := storage.BytesOf(pv.Spec.Capacity) - storage.BytesOf(before.Spec.Capacity)
	if growth > 0 {
		l.landGrowth(pv, growth)
	}
}

// ForgetVolume records that a volume is gone.
func (l *Ledger) ForgetVolume(pv *v1.PersistentVolume) {
	l.mu.Lock()
	defer l.unlock()
	l.stocks.Remove(pv.Name)
	l.removePremade(pv)
	l.dropLanded(pv.Name)
	l.dropLanded(moveKey(pv.Name))
	delete(l.homes, pv.Name)
}

// land moves a claim's charge to the volume that it has got. That costs nothing if the volume was there before.
func (l *Ledger) land(pv *v1.PersistentVolume) {
	ref := pv.Spec.ClaimRef
	if ref == nil {
		return
	}
	if c := l.landed[pv.Name]; c != nil {
		l.locateNew(c, pv) // It may have been seen before its claim or its node.
		return
	}
	earlier, selected := l.takeClaimOf(ref)
	provisioned := isProvisioned(pv)
	// The volume can be seen before the annotation that asked for it.
	madeForBinding := provisioned && earlier != nil && earlier.phase == chargeAsked

	var since time.Time
	switch {
	case selected || madeForBinding:
		since = l.clock.Now()
	case provisioned && l.isYoung(pv):
		since = pv.CreationTimestamp.Time
	default:
		l.discard(earlier)
		return
	}
	c := l.addLanded(pv.Name, earlier, pv, storage.BytesOf(pv.Spec.Capacity), since)
	l.locateNew(c, pv)
	c.claimUID = ref.UID
	l.landedClaims.Insert(ref.UID)
}

// findKept charges a young volume that is first seen after a move has deleted its claim. Unlike land, it leaves alone the claim
// of that name, which is the successor's by now.
func (l *Ledger) findKept(pv *v1.PersistentVolume) {
	if l.landed[pv.Name] != nil || !isProvisioned(pv) || !l.isYoung(pv) {
		return
	}
	c := l.addLanded(pv.Name, nil, pv, storage.BytesOf(pv.Spec.Capacity), pv.CreationTimestamp.Time)
	l.relocate(c, storage.Sites(pv, nil, l.lookup.Fleet()))
}

// isProvisioned reports whether a volume was made for a claim, from a pool that may have a figure.
func isProvisioned(pv *v1.PersistentVolume) bool {
	isDirectory := pv.Spec.HostPath != nil || pv.Spec.Local != nil
	return (pv.Spec.CSI != nil || isDirectory) && pv.Annotations[volume.AnnDynamicallyProvisioned] != ""
}

// isYoung reports whether a figure may not show a volume yet.
func (l *Ledger) isYoung(pv *v1.PersistentVolume) bool {
	return l.clock.Since(pv.CreationTimestamp.Time) < settleTime
}

// locateNew books the charge of a new volume where that was made. If it has moved since, the move has a charge of its own.
func (l *Ledger) locateNew(c *charge, pv *v1.PersistentVolume) {
	var madeFor *v1.Node
	// A later claim of that name, such as a successor's, says nothing of this volume.
	ref := pv.Spec.ClaimRef
	if claim := l.lookup.Claim(ref.Namespace, ref.Name); claim != nil && (ref.UID == "" || claim.UID == ref.UID) {
		madeFor = l.lookup.Node(claim.Annotations[volume.AnnSelectedNode])
	}
	l.relocate(c, storage.Sites(pv, madeFor, l.lookup.Fleet()))
}

// takeClaimOf removes the entry of a volume's claim. It returns its charge, still booked, or nil, and whether the claim
// had a selected node.
func (l *Ledger) takeClaimOf(ref *v1.ObjectReference) (earlier *charge, selected bool) {
	key := claimKeyOf(ref)
	e := l.claims[key]
	if e == nil {
		return nil, false
	}
	if e.uid != "" && e.uid != ref.UID {
		return nil, false // The volume is that of an earlier claim of the same name.
	}
	return l.take(key), e.selected != nil
}

// claimKeyOf is storage.Key for the claim that a volume names.
func claimKeyOf(ref *v1.ObjectReference) string { return ref.Namespace + "/" + ref.Name }

// addLanded charges a volume until the figures should show it. It continues the earlier charge, if there is one, and so
// keeps what the figures have covered of that. The caller must relocate it to the volume's sites.
func (l *Ledger) addLanded(key string, earlier *charge, pv *v1.PersistentVolume, bytes int64, since time.Time) *charge {
	l.dropLanded(key)
	c := earlier
	phase := chargeLanded
	if earlier == nil {
		phase = chargeFound
		c = l.newCharge(demand{class: volume.GetPersistentVolumeClass(pv)}, phase)
		c.madeAt = since
	}
	l.change(c, func() {
		c.phase = phase
		c.bytes = max(bytes, c.bytes)
		c.priority = noSeats
		c.wish = noWish
		c.claim = types.NamespacedName{Namespace: pv.Spec.ClaimRef.Namespace, Name: pv.Spec.ClaimRef.Name}
	})
	l.attach(c)
	c.expires = l.shownBy(c, since)
	l.landed[key] = c
	return c
}

func (l *Ledger) dropLanded(key string) {
	c := l.landed[key]
	if c == nil {
		return
	}
	l.unbook(c)
	delete(l.landed, key)
	l.landedClaims.Delete(c.claimUID)
}

// expireLanded ends the charges of volumes whose time is up. That time runs only once the node has done its part: it
// has grown the volume, or has an agent that can show it.
func (l *Ledger) expireLanded(now time.Time) {
	for key, c := range l.landed {
		switch {
		case l.nodeHasYetToGrow(c), l.awaitsAgent(c):
			c.expires = now.Add(settleTime)
		case !now.Before(c.expires):
			l.dropLanded(key)
		}
	}
}
