package turns

import "time"

const (
	// price is the debt for a unit of costly time. Debt is paid off as time passes, so costly cycles get a quarter of it.
	price = 4
	// credit is the debt at which its owner rests. It buys 200 ms of cycles, which is about what others may wait for it.
	credit = 800 * time.Millisecond
	// longestRest keeps one cycle that has stalled, as on an API server that is away, from causing a long rest.
	longestRest = 10 * time.Second
)

// debt is what costly cycles have run up. The zero value owes nothing.
type debt struct {
	// paidOff is when the debt will be gone.
	paidOff time.Time
}

// rest returns how long the owner has yet to rest, which is not positive if it does not.
func (d *debt) rest(now time.Time) time.Duration { return d.paidOff.Sub(now.Add(credit)) }

// incur adds a costly cycle of an owner that is one of so many who split the share.
func (d *debt) incur(began, ended time.Time, sharers int) {
	if d.paidOff.Before(began) {
		d.paidOff = began
	}
	d.paidOff = d.paidOff.Add(ended.Sub(began) * time.Duration(price*sharers))
	if latest := ended.Add(credit + longestRest); d.paidOff.After(latest) {
		d.paidOff = latest
	}
}
