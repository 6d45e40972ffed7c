package policystatus

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"berth.dev/berth/internal/model/verdict"
)

// The values of the label scheduler.
const (
	schedulerBerth = "berth"
	schedulerOther = "other"
)

// series is one combination of the labels of berth_groups.
type series struct {
	verdict   verdict.Verdict
	scheduler string
}

// counts sums the groups of all namespaces. The metric has no label for the namespace, so each pass adds the difference
// between a namespace's new counts and its last.
type counts struct {
	gauge *prometheus.GaugeVec

	// mu guards byNamespace, and keeps the gauge equal to its sum.
	mu          sync.Mutex
	byNamespace map[string]map[series]int
}

func newCounts() *counts {
	options := prometheus.GaugeOpts{
		Name: "berth_groups",
		Help: "Groups by verdict (Safe, Limited, Unknown, AtRisk) and by the scheduler that their pods name (berth, other).",
	}
	return &counts{
		gauge:       prometheus.NewGaugeVec(options, []string{"verdict", "scheduler"}),
		byNamespace: map[string]map[series]int{},
	}
}

// register publishes every series, so that one without groups reads 0 and is not missing.
func (c *counts) register(registry prometheus.Registerer) error {
	for _, v := range verdict.Verdicts() {
		c.gauge.WithLabelValues(string(v), schedulerBerth)
		c.gauge.WithLabelValues(string(v), schedulerOther)
	}
	return registry.Register(c.gauge)
}

// set replaces the counts of a namespace. Each series changes in one step, so a scrape sees no dip.
func (c *counts) set(namespace string, groups []*verdict.Group, serves func(scheduler string) bool) {
	after := countBySeries(groups, serves)

	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.byNamespace[namespace]
	for s, count := range after {
		c.add(s, count-before[s])
	}
	for s, count := range before {
		if after[s] == 0 {
			c.add(s, -count)
		}
	}
	if len(after) == 0 {
		delete(c.byNamespace, namespace)
	} else {
		c.byNamespace[namespace] = after
	}
}

func (c *counts) add(s series, difference int) {
	c.gauge.WithLabelValues(string(s.verdict), s.scheduler).Add(float64(difference))
}

func countBySeries(groups []*verdict.Group, serves func(scheduler string) bool) map[series]int {
	counted := map[series]int{}
	for _, g := range groups {
		s := series{verdict: g.Verdict, scheduler: schedulerOther}
		if serves(g.Pod.Spec.SchedulerName) {
			s.scheduler = schedulerBerth
		}
		counted[s]++
	}
	return counted
}
