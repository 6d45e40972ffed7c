// Package commits judges what the writers of a PostgreSQL have had acknowledged.
package commits

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Commit is one that was acknowledged.
type Commit struct {
	// Row is the key that was written. It is never tried twice.
	Row string
	// Timeline tells the primaries apart: each promotion begins a higher one.
	Timeline int
	// The writers share a machine, and so a clock.
	Sent         time.Time
	Acknowledged time.Time
}

// History is in the order of the acknowledgements.
type History []Commit

// Parse reads the lines "ack ROW TIMELINE SENT ACKNOWLEDGED", whose times are in microseconds, and passes over all others.
func Parse(log string) (History, error) {
	var history History
	for line := range strings.Lines(log) {
		if !strings.HasPrefix(line, "ack ") {
			continue
		}
		var c Commit
		var sent, acknowledged int64
		if _, err := fmt.Sscanf(line, "ack %s %x %d %d", &c.Row, &c.Timeline, &sent, &acknowledged); err != nil {
			return nil, fmt.Errorf("reading %q: %w", line, err)
		}
		c.Sent = time.UnixMicro(sent)
		c.Acknowledged = time.UnixMicro(acknowledged)
		history = append(history, c)
	}
	slices.SortFunc(history, func(a, b Commit) int { return a.Acknowledged.Compare(b.Acknowledged) })
	return history, nil
}

// Lost returns the commits whose rows the database does not have.
func (h History) Lost(stored func(row string) bool) History {
	return slices.DeleteFunc(slices.Clone(h), func(c Commit) bool { return stored(c.Row) })
}

// SentSince returns the commits that were sent at a time or later.
func (h History) SentSince(at time.Time) History {
	return slices.DeleteFunc(slices.Clone(h), func(c Commit) bool { return c.Sent.Before(at) })
}

// Split returns the commits that an old primary acknowledged, though they were sent after a newer one had acknowledged another.
func (h History) Split() (split History) {
	firstOf := map[int]time.Time{}
	for _, c := range h {
		for timeline, first := range firstOf {
			if timeline > c.Timeline && first.Before(c.Sent) {
				split = append(split, c)
				break
			}
		}
		if _, isKnown := firstOf[c.Timeline]; !isKnown {
			firstOf[c.Timeline] = c.Acknowledged
		}
	}
	return split
}

// LongestStop returns the longest time between from and to in which no commit was acknowledged.
func (h History) LongestStop(from, to time.Time) (longest time.Duration) {
	last := from
	for _, c := range h {
		if c.Acknowledged.After(from) && c.Acknowledged.Before(to) {
			longest = max(longest, c.Acknowledged.Sub(last))
			last = c.Acknowledged
		}
	}
	return max(longest, to.Sub(last))
}
