package ledger

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// wishKind says what a charge that the ledger has not checked is for.
type wishKind int

const (
	noWish wishKind = iota
	// wishVolume is a claim that has a selected node, or that must follow another claim of its member.
	wishVolume
	// wishAddition is a follower that its member has run without. It is granted last, and only beside the seats.
	wishAddition
	// wishGrowth is the expansion of a claim.
	wishGrowth
)

const (
	// reportAfter is how long growth is unmet before that is reported. A driver that has just taken the space may publish
	// its figure before the volume shows it.
	reportAfter = 2 * time.Second
	// reportEvery is less than the hour for which the API server keeps an event.
	reportEvery = 30 * time.Minute
)

func (p *pool) countWish(c *charge, s *share, change int) {
	if c.wish != noWish {
		p.wishes += change
	}
	if s.unmet {
		p.unmet += change
	}
}

// grantWishes decides anew in each pool that the current writer has touched.
func (l *Ledger) grantWishes() {
	for p := range l.freeBefore {
		anyNewlyMet := p.grantWishes()
		if anyNewlyMet {
			// The wish takes the new room at once, so its own pod would hear of none.
			l.freed(p.class, anySize)
		}
	}
}

// grantWishes decides which wishes the pool can give, and reports whether it can now give one that it could not.
//
// A wish that is larger than the figure is either in it already, or will fail, so it is right to drop it in both cases.
// When several are summed, each counts without what a fall of the figure has covered. Otherwise one that the driver has
// served would crowd out one that it is about to.
func (p *pool) grantWishes() (anyNewlyMet bool) {
	allAreGranted := p.unmet == 0 && p.free(allSeats) >= 0
	if p.wishes == 0 || allAreGranted {
		return false
	}
	var wishes []*charge
	for c := range p.booked {
		if c.wish != noWish {
			wishes = append(wishes, c)
		}
	}
	slices.SortFunc(wishes, compareWishes)

	left := p.figures.Capacity
	seats := p.free(noSeats) - p.free(allSeats)
	for _, c := range wishes {
		s := p.booked[c]
		room := left
		if c.wish == wishAddition {
			room -= seats
		}
		uncovered := c.bytes - s.covered
		unmet := p.figures.HasCapacity() && (c.dueIfMet(s) > p.figures.Capacity || uncovered > room)
		if p.measured != nil && c.phase == chargeAsked {
			unmet = false // A provisioner of directories makes the volume, whether or not it fits.
		}
		if !unmet {
			left -= uncovered
		}
		if unmet != s.unmet {
			p.remove(c, s)
			s.unmet = unmet
			p.add(c, s)
			anyNewlyMet = anyNewlyMet || !unmet
		}
	}
	return anyNewlyMet
}

// compareWishes puts the oldest first, but additions last: they must not take what a neighbour had.
func compareWishes(a, b *charge) int {
	switch {
	case (a.wish == wishAddition) == (b.wish == wishAddition):
		return cmp.Compare(a.sequence, b.sequence)
	case a.wish == wishAddition:
		return 1
	default:
		return -1
	}
}

// UnmetGrowth is an expansion that no pool can give.
type UnmetGrowth struct {
	Claim types.NamespacedName
	Class string
	// Bytes is the growth, and Free the most that one of its pools has left.
	Bytes, Free int64
}

// TakeUnmetGrowth returns the expansions whose owners are due to be told that they do not fit.
func (l *Ledger) TakeUnmetGrowth() []UnmetGrowth {
	l.mu.Lock()
	defer l.unlock()
	l.attachNewPools()
	now := l.clock.Now()
	var due []UnmetGrowth
	for c := range l.charges() {
		switch {
		case !l.isUnmetGrowth(c):
			c.reportAt = time.Time{}
		case c.reportAt.IsZero():
			c.reportAt = now.Add(c.patience())
		case !now.Before(c.reportAt):
			c.reportAt = now.Add(reportEvery)
			due = append(due, c.unmetGrowth())
		}
	}
	return due
}

func (l *Ledger) isUnmetGrowth(c *charge) bool {
	isMet := func(s *share) bool { return !s.unmet }
	if c.wish != wishGrowth || len(c.shares) == 0 || slices.ContainsFunc(c.shares, isMet) {
		return false
	}
	return c.phase == chargeAsked || l.nodeHasYetToGrow(c)
}

// patience is longer for growth by which the figure has fallen, since the driver has most likely given it.
func (c *charge) patience() time.Duration {
	isCovered := func(s *share) bool { return s.covered >= c.bytes }
	if slices.ContainsFunc(c.shares, isCovered) {
		return settleTime
	}
	return reportAfter
}

func (c *charge) unmetGrowth() UnmetGrowth {
	growth := UnmetGrowth{Claim: c.claim, Class: c.class, Bytes: c.bytes}
	for _, s := range c.shares {
		growth.Free = max(growth.Free, s.pool.free(noSeats))
	}
	return growth
}
