package refusal

import (
	"fmt"
	"time"
)

// SeatsInUse is a new group that fits, but whose namespace may keep no more seats for members that have no pod yet.
type SeatsInUse struct {
	Group string
	// Wanted is how many such seats it needs, and Held how many the namespace's other groups have.
	Wanted, Held int
	// Timeout is the longest that those last.
	Timeout time.Duration
}

// Reason implements Refusal.
func (SeatsInUse) Reason() Reason { return ReasonSeat }

// Words implements Refusal.
func (r SeatsInUse) Words() Words {
	return factAndFix(
		fmt.Sprintf("group %s needs %d seat(s) for members that have no pod yet, and other groups of its namespace keep %d, "+
			"which is the namespace's share of the free room. It starts when their members have come, or their seats expire after %v",
			r.Group, r.Wanted, r.Held, r.Timeout),
		"to start without those seats, set start: Any in the group's PlacementPolicy")
}

// PlanNotFound is a new group for which the search ended at its limit. Enough members may fit, in a way that it has not found.
type PlanNotFound struct {
	// Best describes the best plan that it did find.
	Best CannotStart
}

// Reason implements Refusal.
func (PlanNotFound) Reason() Reason { return ReasonCannotStart }

// Words implements Refusal.
func (r PlanNotFound) Words() Words {
	limit := factAndFix("Berth reached its search limit, so a better plan may exist", "give the members fewer different sizes")
	return join([]Words{r.Best.Words(), limit}, ". ")
}

// AsCannotStart returns the numbers of a refusal, which may be nil, if it is that of a group that cannot start.
func AsCannotStart(why Refusal) (CannotStart, bool) {
	if unfound, ok := why.(PlanNotFound); ok {
		return unfound.Best, true
	}
	cannotStart, ok := why.(CannotStart)
	return cannotStart, ok
}
