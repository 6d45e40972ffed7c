package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// demand is a number of bytes that one claim will take at one place.
type demand struct {
	class string
	// site is the labels of the place: a node's, or those in a volume's node affinity.
	site  map[string]string
	bytes int64
	// priority is that of the seat that it is for, or noSeats.
	priority int64
}

// charge is a demand that is booked against every pool at its site.
type charge struct {
	demand
	shares   []*share
	sequence int64
	// asked is true once the driver may have begun, so that the published figure may include the charge.
	asked bool
	// expires is set once the volume exists.
	expires time.Time
	// made is when a volume was made whose claim this ledger never saw in flight, as after a restart.
	made time.Time
	// claimUID is the claim of a volume that exists.
	claimUID string
	// grown is the volume, at its new size, if the charge is for its growth.
	grown *v1.PersistentVolume
}

// share is a charge's part in one pool.
type share struct {
	pool *pool
	// covered is how much of it the pool's published figure is taken to include.
	covered int64
}

// due returns what the charge takes from a pool. A fall of the figure might have another cause, so it counts for a
// charge only once its volume is known to exist.
func (c *charge) due(s *share) int64 {
	if c.expires.IsZero() {
		return c.bytes
	}
	return c.bytes - s.covered
}

// compareCharges puts first the charges that a figure is most likely to include.
func compareCharges(a, b *charge) int {
	if a.expires.IsZero() != b.expires.IsZero() {
		return b.expires.Compare(a.expires)
	}
	return cmp.Compare(a.sequence, b.sequence)
}

// change applies an edit to a charge, and keeps its pools' sums right.
func (l *Ledger) change(c *charge, edit func()) {
	l.book(c, -1)
	edit()
	l.book(c, 1)
}

func (l *Ledger) book(c *charge, sign int64) {
	for _, s := range c.shares {
		p := s.pool
		l.touch(p)
		if c.priority == noSeats {
			p.firm += sign * c.due(s)
		} else if p.seats[c.priority] += sign * c.bytes; p.seats[c.priority] == 0 {
			delete(p.seats, c.priority)
		}
		if sign > 0 && c.asked && s.covered < c.bytes {
			p.open[c] = s
		} else {
			delete(p.open, c)
		}
	}
}

func (l *Ledger) newCharge(d demand) *charge {
	l.sequence++
	c := &charge{demand: d, sequence: l.sequence}
	l.attach(c)
	return c
}

// attach books a charge against the pools at its site that it is not in yet.
func (l *Ledger) attach(c *charge) {
	l.change(c, func() {
		for _, p := range l.classes[c.class].poolsAt(c.site) {
			// A pool's first figure includes the volumes that were there before it.
			if !c.made.IsZero() && p.created.After(c.made) {
				continue
			}
			if !slices.ContainsFunc(c.shares, func(s *share) bool { return s.pool == p }) {
				c.shares = append(c.shares, &share{pool: p})
			}
		}
	})
}

func (l *Ledger) eachCharge(visit func(*charge)) {
	for _, e := range l.claims {
		visit(e.charge)
	}
	for _, c := range l.landed {
		visit(c)
	}
}

// attachAll is put off until a pool is read, so that listing n pools at start-up does not cost n passes.
func (l *Ledger) attachAll() {
	if l.unattached {
		l.unattached = false
		l.eachCharge(l.attach)
		for key := range l.landed {
			l.dropIfHopeless(key)
		}
	}
}

// entry is everything that says where one claim without a volume will go. The firmest of them is charged, once.
type entry struct {
	// selected comes from the claim itself: its selected-node annotation, or its growth.
	selected *demand
	uid      types.UID
	held     map[*hold]*demand
	charge   *charge
}

func (l *Ledger) entry(key string) *entry {
	if l.claims[key] == nil {
		l.claims[key] = &entry{held: map[*hold]*demand{}}
	}
	return l.claims[key]
}

// settle makes a claim's charge agree with its entry.
func (l *Ledger) settle(key string) {
	e := l.claims[key]
	if e == nil {
		return
	}
	want, asked := e.selected, e.selected != nil
	if want == nil && len(e.held) > 0 {
		firmest := slices.MaxFunc(slices.Collect(maps.Keys(e.held)), func(a, b *hold) int { return cmp.Compare(a.kind, b.kind) })
		want, asked = e.held[firmest], firmest.kind == binding
	}
	if c := e.charge; c != nil && (want == nil || want.class != c.class || !maps.Equal(want.site, c.site)) {
		l.book(c, -1)
		e.charge = nil
	}
	if want == nil {
		delete(l.claims, key)
		return
	}
	if e.charge == nil {
		e.charge = l.newCharge(*want)
	}
	l.change(e.charge, func() {
		e.charge.demand, e.charge.asked = *want, asked
		for _, s := range e.charge.shares {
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
