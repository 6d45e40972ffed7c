package ledger

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/storage"
)

// A pre-made volume exists before its claim, so it takes nothing from a pool. A hold keeps it whole.

// awaitsClaim reports whether a volume is still to be matched. One that names a claim but not its UID is kept for that
// claim, and is not bound yet. One that a move keeps has a member's data, whatever it names.
func awaitsClaim(pv *v1.PersistentVolume) bool {
	ref := pv.Spec.ClaimRef
	bound := ref != nil && ref.UID != ""
	return !bound && pv.DeletionTimestamp == nil && !isKept(pv)
}

func isKept(pv *v1.PersistentVolume) bool {
	_, kept := move.KeptOn(pv)
	return kept
}

func (l *Ledger) addPremade(pv *v1.PersistentVolume) {
	name := volume.GetPersistentVolumeClass(pv)
	c := l.ensureClass(name)
	c.premadeByName[pv.Name] = pv
	c.premade.Add(storage.RequiredByVolume(pv), pv)
	l.freed(name, anySize)
}

func (l *Ledger) removePremade(pv *v1.PersistentVolume) {
	c := l.classes[volume.GetPersistentVolumeClass(pv)]
	if c == nil {
		return
	}
	if filed := c.premadeByName[pv.Name]; filed != nil {
		c.premade.Remove(storage.RequiredByVolume(filed), filed)
		delete(c.premadeByName, pv.Name)
	}
}

// releasePremade ends one hold on a volume, and announces the volume if that leaves it free.
func (l *Ledger) releasePremade(name, class string) {
	l.heldVolumes[name]--
	if l.heldVolumes[name] != 0 {
		return
	}
	delete(l.heldVolumes, name)
	if l.classes[class].premadeByName[name] != nil {
		l.freed(class, anySize)
	}
}

// matchPremade gives claims, in order, the pre-made volumes that suit them, and adds those to the fit. It returns the
// other claims, in the same slice.
func (l *Ledger) matchPremade(
	fit *Fit, request *Request, node *v1.Node, class string, claims []*v1.PersistentVolumeClaim,
) []*v1.PersistentVolumeClaim {
	c := l.classes[class]
	if c == nil {
		return claims
	}
	var free []*v1.PersistentVolume
	for pv := range c.premade.Near(node.Labels) {
		if l.mayTake(request, pv.Name) {
			free = append(free, pv)
		}
	}
	unmatched := claims[:0]
	for _, claim := range claims {
		// The error is for a selector that does not parse, which matches nothing.
		pv, _ := volume.FindMatchingVolume(claim, free, node, nil, true, true)
		if pv == nil {
			unmatched = append(unmatched, claim)
			continue
		}
		fit.premade = append(fit.premade, pv)
		fit.waste += storage.Waste(storage.Size(claim), storage.BytesOf(pv.Spec.Capacity))
		free = slices.DeleteFunc(free, func(other *v1.PersistentVolume) bool { return other == pv })
	}
	return unmatched
}

// mayTake reports whether a pre-made volume is open to a request: no earlier member of its plan takes it, and no hold
// keeps it from this pod.
func (l *Ledger) mayTake(request *Request, name string) bool {
	for _, drafted := range request.Draft {
		if slices.ContainsFunc(drafted.premade, func(pv *v1.PersistentVolume) bool { return pv.Name == name }) {
			return false
		}
	}
	if request.heldBackFrom() == noSeats || l.heldVolumes[name] == 0 {
		return true
	}
	own := l.holds[request.Seat]
	return own != nil && own.volumes[name] != ""
}
