package ledger

import (
	"math"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
)

// holdKind says how firm a hold is.
type holdKind int

const (
	seat holdKind = iota
	// implied is for the other claims of a member that one claim has pinned.
	implied
	reserved
	// binding is a reservation whose claims are being annotated.
	binding
)

// hold is the room that one owner keeps.
type hold struct {
	kind    holdKind
	claims  []string
	volumes map[string]string // The class of each pre-made volume, by name.
}

// Seat keeps the room of a fit for an owner, against pods of at most the given priority that have no data yet.
// Like the other holds, it replaces whatever the owner held.
func (l *Ledger) Seat(owner string, fit *Fit, priority int32) {
	l.mu.Lock()
	defer l.unlock()
	l.hold(owner, seat, fit, int64(priority))
}

// Reserve checks a request once more and, if it fits, keeps its room for an owner instead of its seat.
func (l *Ledger) Reserve(owner string, request *Request, node *v1.Node) *storage.Shortfall {
	l.mu.Lock()
	defer l.unlock()
	fit, shortfall := l.fit(request, node)
	if shortfall == nil {
		l.hold(owner, reserved, fit, noSeats)
		l.release(request.Seat)
	}
	return shortfall
}

// Bind records that the claims of a reservation are about to reach the driver.
func (l *Ledger) Bind(owner string) {
	l.mu.Lock()
	defer l.unlock()
	if h := l.holds[owner]; h != nil {
		h.kind = binding
		for _, key := range h.claims {
			l.settle(key)
		}
	}
}

// Follower is a claim without a volume that must go where another claim has pinned its member.
type Follower struct {
	Claim *v1.PersistentVolumeClaim
	Site  map[string]string
}

// Imply charges an owner's followers.
func (l *Ledger) Imply(owner string, followers []Follower) {
	l.mu.Lock()
	defer l.unlock()
	fit := &Fit{}
	for _, f := range followers {
		if _, made := l.landedClaims[string(f.Claim.UID)]; !made {
			fit.provisions = append(fit.provisions, provision{key: storage.Key(f.Claim), demand: demand{
				class: volume.GetPersistentVolumeClaimClass(f.Claim), site: f.Site, bytes: storage.Size(f.Claim),
			}})
		}
	}
	l.hold(owner, implied, fit, noSeats)
}

// Release ends an owner's hold, if it has one.
func (l *Ledger) Release(owner string) {
	l.mu.Lock()
	defer l.unlock()
	l.release(owner)
}

func (l *Ledger) hold(owner string, kind holdKind, fit *Fit, priority int64) {
	h := &hold{kind: kind}
	for _, p := range fit.provisions {
		p.priority = priority
		l.entry(p.key).held[h] = &p.demand
		h.claims = append(h.claims, p.key)
	}
	for _, pv := range fit.premade {
		if h.volumes == nil {
			h.volumes = map[string]string{}
		}
		h.volumes[pv.Name] = volume.GetPersistentVolumeClass(pv)
		l.heldVolumes[pv.Name]++
	}
	l.release(owner)
	if len(h.claims)+len(h.volumes) > 0 {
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
		if e := l.claims[key]; e != nil {
			delete(e.held, h)
			l.settle(key)
		}
	}
	for name, class := range h.volumes {
		if l.heldVolumes[name]--; l.heldVolumes[name] == 0 {
			delete(l.heldVolumes, name)
			if l.classes[class].byName[name] != nil {
				l.freed(class, math.MaxInt64)
			}
		}
	}
}
