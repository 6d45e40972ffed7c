package ledger

import "time"

// A figure can be late for three reasons. The driver may look at its disks once a minute. The provisioner asks the driver once
// a minute. And the provisioner writes one CSIStorageCapacity a second, so after a burst the last waits for all the others.
const (
	twoPolls      = 2 * time.Minute
	writeInterval = time.Second
	// settleTime is the least time for which a new volume is charged if its pool's published figure never shows it.
	settleTime = twoPolls + 30*writeInterval
)

// shownBy returns by when the figures should show a charge whose volume was made at the given time.
func (l *Ledger) shownBy(c *charge, since time.Time) time.Time {
	earliest := since.Add(settleTime)
	if len(c.shares) == 0 {
		return earliest
	}

	// Each of its pools is written once more, but no round has more writes than there are objects.
	provisioner := l.classes[c.class].object.Provisioner
	written := later(l.writtenBy[provisioner], since).Add(time.Duration(len(c.shares)) * writeInterval)
	if round := l.clock.Now().Add(time.Duration(len(l.published)) * writeInterval); written.After(round) {
		written = round
	}
	l.writtenBy[provisioner] = written
	return later(earliest, written.Add(twoPolls))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
