package ledger

import "math"

// anySize is announced when the room that has been freed has no size, so that every pod that waits for the class is woken.
const anySize = math.MaxInt64

// touch notes a pool's free space. A writer calls it before it changes the pool.
func (l *Ledger) touch(p *pool) {
	if _, touched := l.freeBefore[p]; !touched {
		l.freeBefore[p] = p.free(allSeats)
	}
}

// unlock ends a write, and announces the pools that it has left with more room. Only the net change counts, so a charge
// that is taken off and booked again wakes nobody.
func (l *Ledger) unlock() {
	l.grantWishes()
	for p, before := range l.freeBefore {
		if p.free(allSeats) > before {
			// The pods that wait may outrank every seat.
			l.freed(p.class, p.free(noSeats))
		}
	}
	clear(l.freeBefore)
	l.mu.Unlock()
}

// read calls view, which must change nothing, under the read lock.
//
// Writers put off some work until its result is needed, so that listing n pools at start-up does not cost n passes. If
// due reports such work, read becomes a writer and calls catchUp. It then calls view without unlocking, so that a stream
// of new pools cannot starve it. Another reader may have caught up first, so catchUp must check again.
func (l *Ledger) read(due func() bool, catchUp, view func()) {
	l.mu.RLock()
	if !due() {
		defer l.mu.RUnlock()
		view()
		return
	}
	l.mu.RUnlock()

	l.mu.Lock()
	defer l.unlock()
	catchUp()
	view()
}
