package demand

import "time"

// Attempts is how often a node is asked for on behalf of one pod.
const Attempts = 3

// Phase is a stretch of a request's life.
type Phase struct {
	// State is Asked, Unmet or GaveUp.
	State State
	// Attempt counts from 1. Between two attempts it is the one that has ended.
	Attempt int
	// Began is set for Asked, and Ends for Asked and Unmet.
	Began, Ends time.Time
}

// PhaseAt returns the phase of a request that was first made at since. Each attempt lasts for timeout. The first pause is a
// third of that, and the second as long as an attempt.
func PhaseAt(since, now time.Time, timeout time.Duration) Phase {
	pauses := [Attempts - 1]time.Duration{timeout / 3, timeout}
	ends := since
	for attempt := 1; ; attempt++ {
		ends = ends.Add(timeout)
		if now.Before(ends) {
			return Phase{State: Asked, Attempt: attempt, Began: ends.Add(-timeout), Ends: ends}
		}
		if attempt == Attempts {
			return Phase{State: GaveUp, Attempt: attempt}
		}
		ends = ends.Add(pauses[attempt-1])
		if now.Before(ends) {
			return Phase{State: Unmet, Attempt: attempt, Ends: ends}
		}
	}
}
