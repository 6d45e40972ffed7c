package policystatus

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"berth.dev/berth/internal/model/verdict"
)

// The values of the label scheduler.
const ours, theirs = "berth", "other"

type series struct{ verdict, scheduler string }

// counts sums the groups of all namespaces.
type counts struct {
	gauge *prometheus.GaugeVec

	mu          sync.Mutex
	byNamespace map[string]map[series]int
}

func newCounts() *counts {
	return &counts{byNamespace: map[string]map[series]int{}, gauge: prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "berth_groups",
		Help: "Groups by verdict (Safe, Limited, Unknown, AtRisk) and by the scheduler that their pods name (berth, other).",
	}, []string{"verdict", "scheduler"})}
}

// register is for the leader alone, so that a sum over replicas is right.
func (c *counts) register() error {
	for _, verdict := range verdict.Verdicts() {
		c.gauge.WithLabelValues(string(verdict), ours)
		c.gauge.WithLabelValues(string(verdict), theirs)
	}
	return metrics.Registry.Register(c.gauge)
}

func (c *counts) set(namespace string, groups []*verdict.Group, serves func(scheduler string) bool) {
	now := map[series]int{}
	for _, g := range groups {
		s := series{string(g.Verdict), theirs}
		if serves(g.Pod.Spec.SchedulerName) {
			s.scheduler = ours
		}
		now[s]++
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.byNamespace[namespace]
	for s, count := range now {
		c.gauge.WithLabelValues(s.verdict, s.scheduler).Add(float64(count - before[s]))
		delete(before, s)
	}
	for s, count := range before {
		c.gauge.WithLabelValues(s.verdict, s.scheduler).Sub(float64(count))
	}
	if c.byNamespace[namespace] = now; len(now) == 0 {
		delete(c.byNamespace, namespace)
	}
}
