package fence

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// A write starts only in the first two thirds of a lease, which leaves it the last third in which to end. With the default
// timings, that is when an elector without a fence gives up on renewing.
const shareToEnd = 3

// Fence is safe for concurrent use.
type Fence struct {
	// wallClock returns times without a monotonic reading.
	wallClock func() time.Time
	// lost is closed when another holder ends the term.
	lost chan struct{}

	mu sync.Mutex
	// The lease is this process's for duration, counted from since. The duration is 0 until it has been taken.
	since    time.Time
	duration time.Duration
	over     bool
	// lapses counts the renewals that came after writes had to stop.
	lapses int
	// renewed is closed, and replaced, at each renewal.
	renewed chan struct{}
}

// New returns a fence that is closed until its lock has taken the lease.
func New() *Fence {
	return &Fence{
		wallClock: func() time.Time { return time.Now().Round(0) },
		lost:      make(chan struct{}),
		renewed:   make(chan struct{}),
	}
}

// Lost is closed once the lease has been taken from this process, which should then exit. Giving it up does not count.
func (f *Fence) Lost() <-chan struct{} { return f.lost }

// Lapses returns how often the lease has been renewed after writes had to stop, as in an outage. The process's watches may
// be far behind just then.
func (f *Fence) Lapses() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.lapses
}

// renew notes a record that the API server has stored.
//
// A rival counts from when it first saw the record, and so the count here starts before the request was sent. But a rival
// tells records apart by whole seconds, and may have seen an equal one as early as the start of that second.
func (f *Fence) renew(record resourcelock.LeaderElectionRecord) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.duration > 0 && !f.mayStartLocked() {
		f.lapses++
	}
	made := record.RenewTime.Time
	f.since = made.Add(-time.Duration(made.Nanosecond())) // Truncate would drop the monotonic reading.
	// A lease of under a second is stored as 0, and keeps out no rival. A lone replica must still work.
	f.duration = time.Duration(max(record.LeaseDurationSeconds, 1)) * time.Second
	close(f.renewed)
	f.renewed = make(chan struct{})
}

// end ends the term, and reports whether there was one to end.
func (f *Fence) end() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	inTerm := f.duration > 0 && !f.over
	f.over = f.over || inTerm
	return inTerm
}

func (f *Fence) isOver() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.over
}

// remaining returns how much longer no rival can take the lease. That is 0 or less if one can.
func (f *Fence) remaining() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.remainingLocked()
}

// remainingLocked goes by whichever clock has run further. The monotonic one stops while the machine is suspended, and the
// wall clock can be set back.
func (f *Fence) remainingLocked() time.Duration {
	if f.over || f.duration == 0 {
		return 0
	}
	elapsed := max(time.Since(f.since), f.wallClock().Sub(f.since))
	return f.duration - elapsed
}

func (f *Fence) mayStartLocked() bool { return f.remainingLocked() > f.duration/shareToEnd }

// await blocks until a write may start, and returns the time in which it must end.
func (f *Fence) await(ctx context.Context) (time.Duration, error) {
	for {
		f.mu.Lock()
		remaining := f.remainingLocked()
		mayStart := f.mayStartLocked()
		renewed := f.renewed
		f.mu.Unlock()
		if mayStart {
			return remaining, nil
		}
		select {
		case <-renewed:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}
