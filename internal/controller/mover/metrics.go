package mover

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var phases = []berth.MovePhase{
	berth.MoveWaiting, berth.MoveReleasing, berth.MoveRebuilding, berth.MoveStalled,
	berth.MoveSucceeded, berth.MoveUndoing, berth.MoveUndone, berth.MoveRefused,
}

// metrics is a collector. Its gauges are read from the caches at each scrape, so they cannot drift.
type metrics struct {
	reconciler *Reconciler

	entered  *prometheus.CounterVec
	failures prometheus.Counter

	// mu keeps two scrapes from filling the gauges at once.
	mu        sync.Mutex
	moves     *prometheus.GaugeVec
	keptBytes *prometheus.GaugeVec
}

func newMetrics(r *Reconciler) *metrics {
	m := &metrics{
		reconciler: r,
		entered: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "berth_move_transitions_total",
			Help: "Times that a MemberMove has entered a phase (Waiting, Releasing, Rebuilding, Stalled, Succeeded, Undoing, Undone, Refused).",
		}, []string{"phase"}),
		failures: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "berth_move_errors_total",
			Help: "Steps of moves that have failed, and are tried again.",
		}),
		moves: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "berth_moves",
			Help: "MemberMoves by phase (Waiting, Releasing, Rebuilding, Stalled, Succeeded, Undoing, Undone, Refused).",
		}, []string{"phase"}),
		keptBytes: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "berth_kept_volume_bytes",
			Help: "The size of the volumes that moves keep, by whether a successor has replaced them (true, false).",
		}, []string{"replaced"}),
	}
	for _, phase := range phases {
		m.entered.WithLabelValues(string(phase))
	}
	return m
}

func (m *metrics) all() []prometheus.Collector {
	return []prometheus.Collector{m.entered, m.failures, m.moves, m.keptBytes}
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(to chan<- *prometheus.Desc) {
	for _, collector := range m.all() {
		collector.Describe(to)
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(to chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.countMoves()
	m.sumKept()
	for _, collector := range m.all() {
		collector.Collect(to)
	}
}

func (m *metrics) countMoves() {
	// The cache has synced before the collector is registered, and does not fail then.
	moves, _ := listMoves(context.Background(), m.reconciler.Client, metav1.NamespaceAll, client.UnsafeDisableDeepCopy)
	counts := map[berth.MovePhase]int{}
	for _, each := range moves {
		counts[each.Status.Phase]++
	}
	for _, phase := range phases {
		m.moves.WithLabelValues(string(phase)).Set(float64(counts[phase]))
	}
}

func (m *metrics) sumKept() {
	sums := map[bool]int64{}
	for _, namespace := range m.reconciler.Groups.Index.Volumes.ListIndexFuncValues(byKeptFor) {
		for _, pv := range m.reconciler.volumesBy(byKeptFor, namespace) {
			kept, _ := move.KeptOn(pv)
			sums[kept.Replaced != nil] += pv.Spec.Capacity.Storage().Value()
		}
	}
	m.keptBytes.WithLabelValues("true").Set(float64(sums[true]))
	m.keptBytes.WithLabelValues("false").Set(float64(sums[false]))
}
