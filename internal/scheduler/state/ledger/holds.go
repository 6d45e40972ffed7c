package ledger

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
)

// holdPhase says how firm a hold is. Where several holds name one claim, that of the latest phase is charged.
type holdPhase int

const (
	// holdSeat keeps room for a planned member. It is the only phase that yields to other pods.
	holdSeat holdPhase = iota
	// holdImplied is for the other claims of a member that one claim has pinned.
	holdImplied
	// holdReserved is for a pod that has been given its node.
	holdReserved
	// holdBinding is a reservation whose claims are being annotated.
	holdBinding
)

// hold is the room that one owner keeps. An owner has at most one.
type hold struct {
	phase holdPhase
	// claims are the keys of the entries that it is in.
	claims []string
	// volumes has the class of each pre-made volume that it keeps, by name.
	volumes map[string]string
}

// Seat keeps the room of a fit for an owner, against pods of at most the given priority that have no data yet.
// Like the other holds, it replaces whatever the owner held.
func (l *Ledger) Seat(owner string, fit *Fit, priority int32) {
	l.mu.Lock()
	defer l.unlock()
	l.hold(owner, holdSeat, fit, int64(priority))
}

// Reserve checks a request once more and, if it fits, keeps its room for an owner instead of its seat.
func (l *Ledger) Reserve(owner string, request *Request, node *v1.Node) *storage.Shortfall {
	l.mu.Lock()
	defer l.unlock()
	l.attachNewPools()
	fit, shortfall := l.fit(request, node)
	if shortfall != nil {
		return shortfall
	}
	l.hold(owner, holdReserved, fit, noSeats)
	l.release(request.Seat)
	return nil
}

// Bind records that the claims of a reservation are about to reach the driver.
func (l *Ledger) Bind(owner string) {
	l.mu.Lock()
	defer l.unlock()
	h := l.holds[owner]
	if h == nil {
		return
	}
	h.phase = holdBinding
	for _, key := range h.claims {
		l.settle(key)
	}
}

// Follower is a claim without a volume that must go where another claim has pinned its member.
type Follower struct {
	Claim *v1.PersistentVolumeClaim
	Site  map[string]string
	// Added is true if its member has run without it. It then takes no seat's room.
	Added bool
	// Expected is true if it does not exist yet. An earlier claim of its name may.
	Expected bool
}

// Imply charges an owner's followers.
func (l *Ledger) Imply(owner string, followers []Follower) {
	l.mu.Lock()
	defer l.unlock()
	fit := &Fit{}
	for _, f := range followers {
		if !f.Expected && l.landedClaims.Has(f.Claim.UID) {
			continue // Its volume has been seen, and is charged in its place.
		}
		d := l.demandOf(f.Claim, f.Site)
		d.wish = wishVolume
		if f.Added {
			d.wish = wishAddition
		}
		key := storage.Key(f.Claim)
		if f.Expected {
			key += "/next"
		}
		fit.provisions = append(fit.provisions, provision{key: key, demand: d})
	}
	l.hold(owner, holdImplied, fit, noSeats)
}

// Release ends an owner's hold, if it has one.
func (l *Ledger) Release(owner string) {
	l.mu.Lock()
	defer l.unlock()
	l.release(owner)
}

// hold replaces an owner's hold. The new one is entered before the old one is released, so that what both keep is never
// free in between.
func (l *Ledger) hold(owner string, phase holdPhase, fit *Fit, priority int64) {
	h := &hold{phase: phase}
	for _, p := range fit.provisions {
		d := p.demand
		d.priority = priority
		l.ensureEntry(p.key).held[h] = &d
		h.claims = append(h.claims, p.key)
	}
	if len(fit.premade) > 0 {
		h.volumes = map[string]string{}
	}
	for _, pv := range fit.premade {
		h.volumes[pv.Name] = volume.GetPersistentVolumeClass(pv)
		l.heldVolumes[pv.Name]++
	}

	l.release(owner)
	if len(h.claims) > 0 || len(h.volumes) > 0 {
		l.holds[owner] = h
	}
	for _, key := range h.claims {
		l.settle(key)
	}
}

func (l *Ledger) release(owner string) {
	h := l.holds[owner]
	if h == nil {
		return
	}
	delete(l.holds, owner)
	for _, key := range h.claims {
		// A claim that has got its volume has no entry.
		if e := l.claims[key]; e != nil {
			delete(e.held, h)
			l.settle(key)
		}
	}
	for name, class := range h.volumes {
		l.releasePremade(name, class)
	}
}
