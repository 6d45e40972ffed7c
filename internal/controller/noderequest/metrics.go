package noderequest

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"berth.dev/berth/internal/model/demand"
)

const (
	outcomeMet   = "Met"
	outcomeUnmet = "Unmet"
)

// metrics are the leader's, but for the count of stand-ins.
type metrics struct {
	requests *prometheus.GaugeVec
	attempts *prometheus.CounterVec
}

func (r *Reconciler) registerMetrics() error {
	r.metrics.requests = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "berth_node_requests",
		Help: "Members and moves that need a new node, by what has become of their request: Asked, Deferred, Queued, Unmet, GaveUp or Failed.",
	}, []string{"state"})
	r.metrics.attempts = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "berth_node_request_attempts_total",
		Help: "Attempts to get a member a node that have ended: Met if the member was placed, and Unmet if the time ran out.",
	}, []string{"outcome"})
	r.metrics.count(nil)
	r.metrics.attempts.WithLabelValues(outcomeMet)
	r.metrics.attempts.WithLabelValues(outcomeUnmet)
	standIns := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "berth_stand_ins",
		Help: "Stand-in pods, each of which asks an autoscaler for one node.",
	}, func() float64 { return float64(len(r.pods(partStandIn))) })
	return errors.Join(r.Metrics.Register(r.metrics.requests), r.Metrics.Register(r.metrics.attempts), r.Metrics.Register(standIns))
}

// count takes a waiter that cannot be written on for one whose request has failed, which it has.
func (m *metrics) count(databases []*database) {
	counts := map[demand.State]int{}
	for _, db := range databases {
		for _, w := range db.waiters {
			state := db.stateOf(w)
			if w.isUnanswered {
				state = demand.Failed
			}
			counts[state]++
		}
	}
	for _, state := range []demand.State{demand.Asked, demand.Deferred, demand.Queued, demand.Unmet, demand.GaveUp, demand.Failed} {
		m.requests.WithLabelValues(string(state)).Set(float64(counts[state]))
	}
}
