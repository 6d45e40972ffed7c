// Package metrics defines Berth's metrics. No label has a value for each pod, group or node.
package metrics

import (
	"sync"
	"sync/atomic"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

// The values of the label reason.
const (
	RefusedSurvival = "survival"
	RefusedStorage  = "storage"
	RefusedSeat     = "seat"
	RefusedStart    = "start"
	RefusedPinned   = "pinned"
	RefusedInput    = "input"
	RefusedOther    = "other"
)

// The values of the label result.
const (
	Released  = "released"
	Withdrawn = "withdrawn"
)

var (
	// Refusals counts the scheduling attempts that found no node.
	Refusals = metrics.NewCounterVec(&metrics.CounterOpts{
		Name: "berth_refusals_total", StabilityLevel: metrics.ALPHA,
		Help: "Scheduling attempts that found no node, by the first reason that applies: pinned (the node of the member's " +
			"data cannot take it), input (a malformed label or annotation), start (too few members of a new group " +
			"fit), storage, seat, survival, or other (stock filters only).",
	}, []string{"reason"})

	// PermitWaits times the members that waited for their siblings.
	PermitWaits = metrics.NewHistogramVec(&metrics.HistogramOpts{
		Name: "berth_permit_wait_duration_seconds", StabilityLevel: metrics.ALPHA,
		Help:    "Time that a member of a new group waited for its siblings, by result: released or withdrawn.",
		Buckets: metrics.ExponentialBuckets(0.005, 3, 12),
	}, []string{"result"})

	// DegradedPlacements counts the members that were placed with a warning.
	DegradedPlacements = metrics.NewCounter(&metrics.CounterOpts{
		Name: "berth_degraded_placements_total", StabilityLevel: metrics.ALPHA,
		Help: "Members placed in a group that will not survive, or is not known to survive, the loss of some domain.",
	})

	reservations = gauge("berth_reservations", "Pods that have a node and are not yet seen bound.")
	waiting      = gauge("berth_permit_waiting_pods", "Members that wait for their siblings now.")
	seats        = gauge("berth_seats", "Seats kept for members that are not on their node, by kind: planned (no data "+
		"yet) or absent (data, but no pod).", "kind")
	inFlight = gauge("berth_storage_in_flight_bytes", "Bytes promised to claims and not yet in a published capacity.",
		"storage_class")
)

func gauge(name, help string, labels ...string) *metrics.Desc {
	return metrics.NewDesc(name, help, labels, nil, metrics.ALPHA, "")
}

// Holdings is what the scheduler holds at one moment.
type Holdings struct {
	Reservations, Waiting, PlannedSeats, AbsentSeats int
	// InFlight has an entry for each storage class.
	InFlight map[string]int64
}

// collector reads the gauges from the state itself, so that they cannot drift from it.
type collector struct {
	metrics.BaseStableCollector
	read atomic.Pointer[func() Holdings]
}

var (
	holdings collector
	register = sync.OnceFunc(func() {
		legacyregistry.MustRegister(Refusals, PermitWaits, DegradedPlacements)
		legacyregistry.CustomMustRegister(&holdings)
		// A series that starts at zero shows its first increase.
		for _, reason := range []string{
			RefusedSurvival, RefusedStorage, RefusedSeat, RefusedStart, RefusedPinned, RefusedInput, RefusedOther,
		} {
			Refusals.WithLabelValues(reason)
		}
		PermitWaits.WithLabelValues(Released)
		PermitWaits.WithLabelValues(Withdrawn)
	})
)

// Register adds the metrics to the scheduler's registry. The gauges come from read, as given in the latest call.
func Register(read func() Holdings) {
	holdings.read.Store(&read)
	register()
}

func (c *collector) DescribeWithStability(out chan<- *metrics.Desc) {
	for _, desc := range []*metrics.Desc{reservations, waiting, seats, inFlight} {
		out <- desc
	}
}

func (c *collector) CollectWithStability(out chan<- metrics.Metric) {
	h := (*c.read.Load())()
	emit := func(desc *metrics.Desc, value int64, labels ...string) {
		if metric := metrics.NewLazyConstMetric(desc, metrics.GaugeValue, float64(value), labels...); metric != nil {
			out <- metric
		}
	}
	emit(reservations, int64(h.Reservations))
	emit(waiting, int64(h.Waiting))
	emit(seats, int64(h.PlannedSeats), "planned")
	emit(seats, int64(h.AbsentSeats), "absent")
	for class, bytes := range h.InFlight {
		emit(inFlight, bytes, class)
	}
}
