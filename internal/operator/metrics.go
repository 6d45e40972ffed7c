package operator

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"
)

// collectTimeout bounds a scrape's wait for a cache that has not synced.
const collectTimeout = 3 * time.Second

// Metric describes one that a [Collector] gives.
func Metric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// Flag returns a gauge's series with the value 1 or 0.
func Flag(gauge *prometheus.Desc, isSet bool, labels ...string) prometheus.Metric {
	value := 0.0
	if isSet {
		value = 1
	}
	return prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, labels...)
}

// Collector is a function that derives metrics from the cache at each scrape.
type Collector func(ctx context.Context, out chan<- prometheus.Metric) error

var _ prometheus.Collector = Collector(nil)

// Describe names no metric, which makes this what Prometheus's client calls an unchecked collector.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect calls the function.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()
	if err := c(ctx, out); err != nil {
		klog.FromContext(ctx).Error(err, "Collecting metrics")
	}
}
