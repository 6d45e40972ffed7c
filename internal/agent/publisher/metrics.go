package publisher

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/agent/survey"
)

var (
	sizeMetric = gauge("berth_agent_disk_size_bytes",
		"The size of the file system under a directory of a class.", "node", "storage_class", "directory")
	freeMetric = gauge("berth_agent_disk_free_bytes",
		"The space on that file system that nobody has written to.", "node", "storage_class", "directory")
	reserveMetric = gauge("berth_agent_disk_reserve_bytes",
		"The space on that file system that is never promised.", "node", "storage_class", "directory")
	unwrittenMetric = gauge("berth_agent_disk_unwritten_bytes",
		"The space that volumes on that file system have claimed, and are not known to have written.", "node", "storage_class", "directory")
	unreadMetric = gauge("berth_agent_disk_unread_bytes",
		"The part of the unwritten space that is in volumes which the agent could not read whole.", "node", "storage_class", "directory")
	promisableMetric = gauge("berth_agent_disk_promisable_bytes",
		"The free space less the reserve and the unwritten space: what is left for new volumes.", "node", "storage_class", "directory")
	measuredMetric = gauge("berth_agent_class_measured",
		"1 if the agent can measure the class on its node, and else 0.", "node", "storage_class")
	readyMetric = gauge("berth_agent_ready", "1 while the agent keeps its figures current, and else 0.", "node")
)

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// Metrics is the collector of what the latest round has found.
type Metrics struct {
	Node      string
	Freshness *Freshness

	pools atomic.Pointer[[]*survey.Pool]
}

// Show replaces what is served.
func (m *Metrics) Show(pools []*survey.Pool) { m.pools.Store(&pools) }

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{
		sizeMetric, freeMetric, reserveMetric, unwrittenMetric, unreadMetric, promisableMetric, measuredMetric, readyMetric,
	} {
		out <- metric
	}
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(readyMetric, prometheus.GaugeValue, oneUnless(m.Freshness.Check(nil)), m.Node)
	for _, pool := range ptr.Deref(m.pools.Load(), nil) {
		out <- prometheus.MustNewConstMetric(measuredMetric, prometheus.GaugeValue, oneUnless(pool.Problem), m.Node, pool.Class)
		for _, disk := range pool.Disks {
			m.collectDisk(out, pool.Class, disk)
		}
	}
}

func oneUnless(err error) float64 {
	if err != nil {
		return 0
	}
	return 1
}

func (m *Metrics) collectDisk(out chan<- prometheus.Metric, class string, disk *survey.Disk) {
	for metric, bytes := range map[*prometheus.Desc]int64{
		sizeMetric:       disk.Size,
		freeMetric:       disk.Free,
		reserveMetric:    disk.Reserve,
		unwrittenMetric:  disk.Unwritten,
		unreadMetric:     disk.Unread,
		promisableMetric: disk.Promisable(),
	} {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(bytes), m.Node, class, disk.Directory)
	}
}
