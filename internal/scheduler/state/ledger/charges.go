package ledger

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// demand is a number of bytes that one claim will take at one place.
type demand struct {
	claim types.NamespacedName
	class string
	// sites has the labels of the place. There are several only for a volume with replicas, which takes the bytes at each.
	sites []map[string]string
	bytes int64
	// priority is that of the seat that it is for, or noSeats if it yields to nobody.
	priority int64
	wish     wishKind
}

// chargePhase says how far a claim has got towards a volume. The package comment has the transitions.
type chargePhase int

const (
	// chargeHeld is for a claim that the driver does not know of. No figure can include it.
	chargeHeld chargePhase = iota
	// chargeAsked is for a claim on which the driver may have begun.
	chargeAsked
	// chargeLanded is for a volume that exists, and whose claim had a charge before.
	chargeLanded
	// chargeFound is for a volume that exists, and whose claim had none.
	chargeFound
)

// charge is a demand that is booked against every pool at its site. Once it is booked, edit it only through change.
type charge struct {
	demand
	phase  chargePhase
	shares []*share
	// sequence orders charges by age.
	sequence int64
	// reportAt is when its growth is next reported as unmet. It is zero while that is not so.
	reportAt time.Time

	// The remaining fields are set once the volume exists.

	// expires is when the charge ends, even if no figure has shown it.
	expires time.Time
	// madeAt is when a found volume was made.
	madeAt time.Time
	// claimUID is the volume's claim, unless the charge is for growth.
	claimUID types.UID
	// grown is the volume, at its new size, if the charge is for its growth.
	grown *v1.PersistentVolume
}

// share is a charge's part in one pool.
type share struct {
	pool *pool
	// covered is how much of the charge the pool's figure is taken to include.
	covered int64
	// unmet is true of a wish that the pool cannot give. It then takes nothing from the pool.
	unmet bool
}

func (c *charge) volumeExists() bool { return c.phase == chargeLanded || c.phase == chargeFound }

// due returns what the charge takes from a pool. A fall of the figure might have another cause, so it counts for a
// charge only once its volume is known to exist.
func (c *charge) due(s *share) int64 {
	if s.unmet {
		return 0
	}
	return c.dueIfMet(s)
}

func (c *charge) dueIfMet(s *share) int64 {
	if c.volumeExists() {
		return c.bytes - s.covered
	}
	return c.bytes
}

// compareCharges puts first the charges that a figure is most likely to include: those whose volumes exist, and then
// the oldest.
func compareCharges(a, b *charge) int {
	switch {
	case a.volumeExists() == b.volumeExists():
		return cmp.Compare(a.sequence, b.sequence)
	case a.volumeExists():
		return -1
	default:
		return 1
	}
}

// newCharge returns a charge that is booked, but in no pool yet.
func (l *Ledger) newCharge(d demand, phase chargePhase) *charge {
	l.sequence++
	c := &charge{demand: d, phase: phase, sequence: l.sequence}
	l.book(c)
	return c
}

// book adds a charge to its pools' sums.
func (l *Ledger) book(c *charge) {
	l.countComing(c, +1)
	for _, s := range c.shares {
		l.touch(s.pool)
		s.pool.add(c, s)
	}
}

// unbook takes back a book.
func (l *Ledger) unbook(c *charge) {
	l.countComing(c, -1)
	for _, s := range c.shares {
		l.touch(s.pool)
		s.pool.remove(c, s)
	}
}

// change applies an edit to a booked charge, and keeps its pools' sums right.
func (l *Ledger) change(c *charge, edit func()) {
	l.unbook(c)
	edit()
	l.book(c)
}

// attach books a charge against the pools at its sites that it is not in yet. It leaves those that it no longer lowers,
// because a class is read otherwise.
func (l *Ledger) attach(c *charge) {
	l.change(c, func() {
		c.shares = slices.DeleteFunc(c.shares, func(s *share) bool {
			return !lowers(l.classes[c.class].reading, l.classes[s.pool.class].reading)
		})
		for _, p := range l.poolsLoweredBy(c.class, c.sites...) {
			// A pool's first figure includes the volumes that were there before it.
			included := c.phase == chargeFound && p.created.After(c.madeAt)
			if c.wish == wishGrowth && p.measured != nil {
				included = true // Nothing resizes a directory, so the agent counts it at the size of its claim.
			}
			attached := slices.ContainsFunc(c.shares, func(s *share) bool { return s.pool == p })
			if !included && !attached {
				c.shares = append(c.shares, &share{pool: p})
			}
		}
	})
}

// relocate books a charge at some more sites, which its volume has shown.
func (l *Ledger) relocate(c *charge, sites []map[string]string) {
	isKnown := func(site map[string]string) bool {
		return slices.ContainsFunc(c.sites, func(known map[string]string) bool { return maps.Equal(known, site) })
	}
	l.change(c, func() { c.sites = slices.Concat(c.sites, slices.DeleteFunc(sites, isKnown)) })
	l.attach(c)
}

func (l *Ledger) hasNewPools() bool { return l.newPools }

// attachNewPools books every charge against the pools that have appeared since it was made. It takes one pass however
// many those are, so it is put off until a pool's sums are read or its figure changes.
func (l *Ledger) attachNewPools() {
	if !l.newPools {
		return
	}
	l.newPools = false
	for c := range l.charges() {
		l.attach(c)
	}
	l.grantWishes()
}

// charges yields every charge.
func (l *Ledger) charges() iter.Seq[*charge] {
	return func(yield func(*charge) bool) {
		for _, e := range l.claims {
			if !yield(e.charge) {
				return
			}
		}
		for _, c := range l.landed {
			if !yield(c) {
				return
			}
		}
	}
}
