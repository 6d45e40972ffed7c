package metrics

import (
	"sync"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

// The values of the label reason of Refusals.
const (
	RefusedSurvival = "survival"
	RefusedStorage  = "storage"
	RefusedSeat     = "seat"
	RefusedStart    = "start"
	RefusedPinned   = "pinned"
	RefusedInput    = "input"
	RefusedOther    = "other"
)

// The values of the label result of PermitWaits.
const (
	Released  = "released"
	Withdrawn = "withdrawn"
)

var (
	// Refusals counts the scheduling attempts that found no node.
	Refusals = metrics.NewCounterVec(&metrics.CounterOpts{
		Name:           "berth_refusals_total",
		StabilityLevel: metrics.ALPHA,
		Help: "Scheduling attempts that found no node, by the first reason that applies: pinned (the node of the member's " +
			"data cannot take it), input (a malformed label or annotation), start (too few members of a new group " +
			"fit), storage, seat, survival, or other (stock filters only).",
	}, []string{"reason"})

	// PermitWaits times the members that waited for their siblings.
	PermitWaits = metrics.NewHistogramVec(&metrics.HistogramOpts{
		Name:           "berth_permit_wait_duration_seconds",
		StabilityLevel: metrics.ALPHA,
		Help:           "Time that a member of a new group waited for its siblings, by result: released or withdrawn.",
		Buckets:        metrics.ExponentialBuckets(0.005, 3, 12),
	}, []string{"result"})

	// DegradedPlacements counts the members that were placed with a warning.
	DegradedPlacements = metrics.NewCounter(&metrics.CounterOpts{
		Name:           "berth_degraded_placements_total",
		StabilityLevel: metrics.ALPHA,
		Help:           "Members placed in a group that will not survive, or is not known to survive, the loss of some domain.",
	})
)

// Register adds the metrics to the scheduler's registry. The gauges come from read, as given in the latest call.
func Register(read func() Holdings) {
	holdings.read.Store(&read)
	registerOnce()
}

// The registry belongs to the process, in which tests and simulations build many schedulers.
var registerOnce = sync.OnceFunc(func() {
	legacyregistry.MustRegister(Refusals, PermitWaits, DegradedPlacements)
	legacyregistry.CustomMustRegister(&holdings)

	// A series that starts at zero shows its first increase.
	reasons := []string{RefusedSurvival, RefusedStorage, RefusedSeat, RefusedStart, RefusedPinned, RefusedInput, RefusedOther}
	for _, reason := range reasons {
		Refusals.WithLabelValues(reason)
	}
	PermitWaits.WithLabelValues(Released)
	PermitWaits.WithLabelValues(Withdrawn)
})
