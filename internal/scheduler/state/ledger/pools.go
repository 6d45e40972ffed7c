package ledger

import (
	"maps"
	"math"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/model/storage"
)

// A seat counts against pods of at most its priority. These two priorities lie at the ends of that scale.
const (
	// allSeats is a priority against which every seat counts.
	allSeats int64 = math.MinInt32
	// noSeats is above every pod's priority, so that no seat counts against it. A charge that has it yields to nobody.
	noSeats int64 = math.MaxInt32 + 1
)

// pool is a storage class in one topology segment.
type pool struct {
	class    string
	selector labels.Selector
	// required are the labels under which its class files it.
	required map[string]string
	// objects describe it. There is more than one while a provisioner replaces its objects.
	objects map[string]*storagev1.CSIStorageCapacity
	// created is when the first of its objects that was seen was made.
	created time.Time
	figures storage.Figures
	// measured is set if the figures are berth-agent's.
	measured *measured.Figure

	// firm is the sum that is due for the charges that yield to nobody, and seats has the sums of the others, by priority.
	firm  int64
	seats map[int64]int64
	// open are the charges that the figure may come to include: the driver knows of them, and they are not covered yet.
	open map[*charge]*share
	// booked are all its charges. wishes counts those that are wishes, and unmet those of them that it cannot give.
	booked        map[*charge]*share
	wishes, unmet int
}

// free returns the space left by the firm charges, and by the seats of at least the given priority.
func (p *pool) free(priority int64) int64 {
	if !p.figures.HasCapacity() {
		return storage.MaxBytes
	}
	free := p.figures.Capacity - p.firm
	if priority == noSeats || len(p.seats) == 0 {
		return free
	}
	for seatPriority, bytes := range p.seats {
		if seatPriority >= priority {
			free -= bytes
		}
	}
	return free
}

// add enters a charge's share in the pool's sums.
func (p *pool) add(c *charge, s *share) {
	s.unmet = s.unmet && c.wish != noWish
	p.booked[c] = s
	p.countWish(c, s, +1)
	p.adjust(c.priority, c.due(s))
	if c.phase != chargeHeld && s.covered < c.bytes {
		p.open[c] = s
	}
}

// remove takes back an add. The charge and its share must be as they were then.
func (p *pool) remove(c *charge, s *share) {
	p.adjust(c.priority, -c.due(s))
	p.countWish(c, s, -1)
	delete(p.booked, c)
	delete(p.open, c)
}

func (p *pool) adjust(priority, bytes int64) {
	if priority == noSeats {
		p.firm += bytes
		return
	}
	p.seats[priority] += bytes
	if p.seats[priority] == 0 {
		delete(p.seats, priority)
	}
}

// compareOpen is compareCharges, with the unmet wishes last. One of those could swallow every fall.
func (p *pool) compareOpen(a, b *charge) int {
	switch {
	case p.open[a].unmet == p.open[b].unmet:
		return compareCharges(a, b)
	case p.open[a].unmet:
		return 1
	default:
		return -1
	}
}

// credit takes a fall of the published figure as evidence that it includes so many bytes of the open charges. An update
// alone is no evidence: it may have been measured before they were made.
//
// The figure does not say which volumes it includes, so the fall goes to the likeliest first. With open charges of 3Gi
// and 5Gi, a fall of 4Gi covers the first, and 1Gi of the second.
func (p *pool) credit(bytes int64) {
	for _, c := range slices.SortedFunc(maps.Keys(p.open), p.compareOpen) {
		s := p.open[c]
		covered := min(bytes, c.bytes-s.covered)
		p.remove(c, s)
		s.covered += covered
		p.add(c, s)
		bytes -= covered
		if bytes == 0 {
			return
		}
	}
}
