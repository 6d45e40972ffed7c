package capacity

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state/ledger"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// notes say what the figures alone would hide.
func (m meter) notes(pools []*Pool) []string {
	notes := []string{
		noteOn(pools, "the size of the disk of %s is unknown, so Berth places volumes until it is full; "+
			"set agent.enabled in Berth's chart, to have berth-agent measure it", m.needsAgent),
		m.noteOfUnpublished(pools),
		noteOfUnmeasured(pools),
		noteOn(pools, "only the largest volume is published for %s, and not the free space", func(pool *Pool) bool {
			return pool.Free == Unknown && pool.Largest != Unknown
		}),
		noteOn(pools, "no node has a published pool of %s, so the scheduler finds no room there", func(pool *Pool) bool {
			return pool.Reading.HasFigures() && len(pool.Zones) == 0
		}),
		noteOn(pools, "a new volume need not lower the free space of %s, so only LARGEST is a limit there", func(pool *Pool) bool {
			return pool.Reading == ledger.ReadingEach
		}),
		noteOn(pools, "new volumes of %s count as both used and promised, until the driver must have seen them", func(pool *Pool) bool {
			return pool.settling > 0
		}),
		noteOn(pools, "volumes of %s that no node reaches are left out", func(pool *Pool) bool { return pool.Stranded > 0 }),
		m.noteOfOutOfService(),
		m.noteOfTaints(),
	}
	return slices.DeleteFunc(notes, func(note string) bool { return note == "" })
}

// noteOn puts into a format the names of the pools of which it is true. It is empty if there are none.
func noteOn(pools []*Pool, format string, isTrueOf func(*Pool) bool) string {
	var names []string
	for _, pool := range pools {
		if isTrueOf(pool) {
			names = append(names, pool.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf(format, text.List(names, "and"))
}

func (m meter) noteOfUnpublished(pools []*Pool) string {
	cluster := m.sim.Snapshot
	isFile := cluster.Server == nil
	why := "no driver publishes a figure that Berth goes by"
	switch {
	case m.lacks(snapshot.Classes) || m.lacks(snapshot.Drivers) || m.lacks(snapshot.Capacities):
		why = "what drivers publish could not be read"
	case len(cluster.JudgeableCapacities()) < len(cluster.Capacities):
		why = "without berth-agent's pods, nothing tells whether its figures are current"
	case isFile && len(cluster.Drivers) == 0:
		why = "the file has no csidrivers; save those and csistoragecapacities too"
	}
	return noteOn(pools, "the free space of %s is unknown: "+why, func(pool *Pool) bool {
		return pool.Reading == ledger.ReadingNone && !m.needsAgent(pool)
	})
}

// needsAgent reports whether all that a pool lacks for a figure is berth-agent.
func (m meter) needsAgent(pool *Pool) bool {
	class := m.sim.Cluster.Class(pool.Classes[0])
	if pool.Reading != ledger.ReadingNone || !storage.Delayed(class) || m.lacks(snapshot.Capacities) {
		return false
	}
	reading := measured.ClassesIn(m.sim.Snapshot.Capacities).Read(class)
	agentRuns := m.sim.Snapshot.ReadyAgents().Len() > 0
	return reading.InDirectories && !reading.Measured && reading.Capacity != drivers.Ignore && !agentRuns
}

func noteOfUnmeasured(pools []*Pool) string {
	nodes := sets.New[string]()
	for _, pool := range pools {
		nodes.Insert(pool.unmeasured...)
	}
	if nodes.Len() == 0 {
		return ""
	}
	return "no disk counts as free where berth-agent has no current figure, and kubectl berth check says why: " +
		text.List(sets.List(nodes), "and")
}

func (m meter) noteOfOutOfService() string {
	names := m.namesWhere(func(node int) bool { return !m.inService(node) })
	if len(names) == 0 {
		return ""
	}
	return "room on nodes that are cordoned or down is not free: " + text.List(names, "and")
}

func (m meter) noteOfTaints() string {
	names := m.namesWhere(func(node int) bool {
		return m.inService(node) && len(topology.Untolerated(m.probe, m.fleet.Node(node).Spec.Taints)) > 0
	})
	if len(names) == 0 {
		return ""
	}
	return "room on tainted nodes counts as free, though only pods that tolerate them can have it: " + text.List(names, "and")
}

// namesWhere returns, in order, the names of the chosen nodes that pass a test.
func (m meter) namesWhere(passes func(node int) bool) []string {
	var names []string
	for node := range m.chosen.Where(passes).All() {
		names = append(names, m.fleet.Node(node).Name)
	}
	slices.Sort(names)
	return names
}
