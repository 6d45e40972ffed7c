package ledger

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
)

// entry is everything that says where one claim without a volume will go. The firmest of them is charged, once.
//
// A writer that edits an entry then calls settle. So between two writes every entry has a charge.
type entry struct {
	// selected comes from the claim itself: its selected-node annotation, or its growth.
	selected *demand
	// uid is empty until the claim has been seen with the entry in place.
	uid    types.UID
	held   map[*hold]*demand
	charge *charge
}

// ObserveClaim records a new or changed claim.
func (l *Ledger) ObserveClaim(claim *v1.PersistentVolumeClaim) {
	l.mu.Lock()
	defer l.unlock()
	if claim.Spec.VolumeName != "" {
		l.observeBound(claim)
		return
	}
	key := storage.Key(claim)
	e := l.ensureEntry(key)
	e.uid = claim.UID
	e.selected = l.selectedDemand(claim)
	l.settle(key)
}

func (l *Ledger) observeBound(claim *v1.PersistentVolumeClaim) {
	delete(l.failures, storage.Key(claim))
	pv := l.lookup.Volume(claim.Spec.VolumeName)
	if pv == nil {
		return // Until its volume is seen, the claim stays charged as it was.
	}
	if storage.MayFollow(pv) {
		l.stock(pv) // Its claim may be all that tells of its home.
	}
	l.land(pv)
	l.observeGrowth(claim, pv)
}

// selectedDemand returns what an unbound claim takes on its selected node. It is nil if the claim has no such node, or if
// its volume has been seen and is charged in its place.
func (l *Ledger) selectedDemand(claim *v1.PersistentVolumeClaim) *demand {
	if l.landedClaims.Has(claim.UID) {
		return nil
	}
	node := l.lookup.Node(claim.Annotations[volume.AnnSelectedNode])
	if node == nil {
		return nil
	}
	d := l.demandOf(claim, node.Labels)
	d.wish = wishVolume
	return &d
}

// demandOf returns what a claim takes at some sites, yielding to nobody.
func (l *Ledger) demandOf(claim *v1.PersistentVolumeClaim, sites ...map[string]string) demand {
	class := volume.GetPersistentVolumeClaimClass(claim)
	return demand{
		claim:    types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name},
		class:    class,
		sites:    sites,
		bytes:    l.rounded(class, storage.Size(claim)),
		priority: noSeats,
	}
}

// ForgetClaim records that a claim is gone. A volume that was made for it stays charged: it may be retained.
func (l *Ledger) ForgetClaim(claim *v1.PersistentVolumeClaim) {
	l.mu.Lock()
	defer l.unlock()
	key := storage.Key(claim)
	delete(l.failures, key)
	l.unselect(key)
	l.unselect(growthKey(key))
}

// unselect withdraws what a claim itself has asked for. Its holds remain.
func (l *Ledger) unselect(key string) {
	if e := l.claims[key]; e != nil {
		e.selected = nil
		l.settle(key)
	}
}

func (l *Ledger) ensureEntry(key string) *entry {
	if l.claims[key] == nil {
		l.claims[key] = &entry{held: map[*hold]*demand{}}
	}
	return l.claims[key]
}

// firmest returns the demand to charge, or nil, and the phase of that charge. The claim's own word outranks every hold.
func (e *entry) firmest() (*demand, chargePhase) {
	if e.selected != nil {
		return e.selected, chargeAsked
	}
	var firmest *hold
	for h := range e.held {
		if firmest == nil || h.phase > firmest.phase {
			firmest = h
		}
	}
	if firmest != nil && firmest.phase == holdBinding {
		return e.held[firmest], chargeAsked
	}
	return e.held[firmest], chargeHeld
}

// settle makes a claim's charge agree with its entry, and removes an entry that asks for nothing. A charge that stays in
// the same pools keeps its age, and what their figures have covered.
func (l *Ledger) settle(key string) {
	e := l.claims[key]
	if e == nil {
		return
	}
	want, phase := e.firmest()
	if want == nil {
		l.discard(l.take(key))
		return
	}
	staysInPlace := e.charge != nil && e.charge.class == want.class && slices.EqualFunc(e.charge.sites, want.sites, maps.Equal)
	if !staysInPlace {
		l.discard(e.charge)
		e.charge = l.newCharge(*want, phase)
		l.attach(e.charge)
		return
	}
	c := e.charge
	l.change(c, func() {
		c.demand = *want
		c.phase = phase
		for _, s := range c.shares {
			s.covered = min(s.covered, want.bytes)
		}
	})
}

// take removes a claim's entry, and returns its charge, still booked, or nil.
func (l *Ledger) take(key string) *charge {
	e := l.claims[key]
	if e == nil {
		return nil
	}
	delete(l.claims, key)
	return e.charge
}

// discard ends a charge, which may be nil.
func (l *Ledger) discard(c *charge) {
	if c != nil {
		l.unbook(c)
	}
}
