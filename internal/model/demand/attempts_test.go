package demand

import (
	"testing"
	"time"
)

func TestANodeIsAskedForThreeTimesWithGrowingPauses(t *testing.T) {
	since := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		minute, attempt, ends int
		state                 State
	}{
		{minute: 0, state: Asked, attempt: 1, ends: 15},
		{minute: 14, state: Asked, attempt: 1, ends: 15},
		{minute: 15, state: Unmet, attempt: 1, ends: 20},
		{minute: 20, state: Asked, attempt: 2, ends: 35},
		{minute: 35, state: Unmet, attempt: 2, ends: 50},
		{minute: 50, state: Asked, attempt: 3, ends: 65},
		{minute: 65, state: GaveUp, attempt: 3},
		{minute: 100_000, state: GaveUp, attempt: 3},
	} {
		want := Phase{State: c.state, Attempt: c.attempt}
		if c.ends > 0 {
			want.Ends = since.Add(time.Duration(c.ends) * time.Minute)
		}
		if c.state == Asked {
			want.Began = want.Ends.Add(-15 * time.Minute)
		}
		if got := PhaseAt(since, since.Add(time.Duration(c.minute)*time.Minute), 15*time.Minute); got != want {
			t.Errorf("after %d minutes the phase is %+v, want %+v", c.minute, got, want)
		}
	}
}
