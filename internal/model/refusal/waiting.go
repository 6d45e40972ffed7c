package refusal

import (
	"time"

	"berth.dev/berth/internal/text"
)

// AwaitsNode is a member without data that would fit today, but only by sharing a zone or a host that it need not share once
// another node has come. Its fixes, and those of [KeepsCaps], are in the [Advice] that follows it.
type AwaitsNode struct {
	Member string
	// Zones are where the node could be, and InNewZone is true if a zone that nothing names would do. With neither, the
	// cluster has no zones.
	Zones     []string
	InNewZone bool
	// Cause says why such a node is expected.
	Cause string
	// Until is zero if the wait has no deadline.
	Until time.Time
}

// Reason implements Refusal.
func (AwaitsNode) Reason() Reason { return ReasonAwaitsNode }

// Words implements Refusal.
func (r AwaitsNode) Words() Words {
	node := "another node"
	switch {
	case len(r.Zones) > 0:
		node = "a node in zone " + text.List(r.Zones, "or")
	case r.InNewZone:
		node = "a node in another zone"
	}
	waits := r.Member + " waits for " + node + ", because " + r.Cause
	if !r.Until.IsZero() {
		waits += ". At " + text.TimeOfDay(r.Until) + " it settles for the nodes that there are"
	}
	return fact(waits)
}

// KeepsCaps is a member with data that would fit today, but only beside another member of its group.
type KeepsCaps struct {
	Member string
	Until  time.Time
}

// Reason implements Refusal.
func (KeepsCaps) Reason() Reason { return ReasonKeepsCaps }

// Words implements Refusal.
func (r KeepsCaps) Words() Words {
	return fact(r.Member + " could run only beside another member, and waits for a place of its own until " + text.TimeOfDay(r.Until))
}
