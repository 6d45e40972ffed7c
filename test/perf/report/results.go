package report

import (
	"slices"
)

// The schedulers.
const (
	Berth = "berth"
	Floor = "floor"
	Stock = "stock"
	Gangs = "gangs"
)

// Placers are the schedulers that choose their nodes.
var Placers = []string{Berth, Stock, Gangs}

// The workloads.
const (
	NoVolumes    = "no-volumes"
	Preferred    = "preferred"
	Local        = "local"
	Zonal        = "zonal"
	Returning    = "returning"
	ZoneReturns  = "zone-returns"
	NearlyFull   = "nearly-full"
	Plan         = "plan"
	OneByOne     = "one-by-one"
	Churn        = "churn"
	Blocked      = "blocked"
	ResidentFew  = "resident-few"
	ResidentMany = "resident-many"
	Basic        = "basic"
)

// scaling are the workloads that run at several sizes.
var scaling = []string{Local, Zonal, Returning, NoVolumes}

// Results is all that one benchmark measured. What it measured several times has an entry for each run.
type Results struct {
	Machine  string
	Costs    []Cost
	Upstream []Upstream
	Fleets   []Fleet
}

// Latency is in seconds. Zero means that there was no observation.
type Latency struct{ P50, P99 float64 }

// Evenness is the standard deviation, over the nodes, of the share of each that is used.
type Evenness struct{ CPU, Disk float64 }

// Cost is one scheduler process's work on one workload.
type Cost struct {
	Workload, Scheduler string
	Nodes, Pods         int
	// Background counts what surrounds the pods: running members, unplaceable groups or full nodes.
	Background int
	// Seconds is the time until the last pod was bound.
	Seconds, CPUSeconds float64
	PeakBytes           int64
	// Decision is the time to choose a node. VolumeToPod is that from a new volume being bound to its pod being bound.
	Decision, VolumeToPod Latency
	// DecisionSeconds is the sum of all decisions.
	DecisionSeconds float64
}

// CPUPerPod is in seconds.
func (c Cost) CPUPerPod() float64 { return c.CPUSeconds / float64(c.Pods) }

// PodsPerSecond is the mean over the measurement.
func (c Cost) PodsPerSecond() float64 { return float64(c.Pods) / c.Seconds }

func (c Cost) peakBytes() float64 { return float64(c.PeakBytes) }

// Upstream is one case of scheduler_perf.
type Upstream struct {
	Workload, Scheduler string
	Nodes, Pods         int
	// PodsPerSecond is zero if the case was too short to sample.
	PodsPerSecond     float64
	Decision, Attempt Latency
}

func (u Upstream) podsPerSecond() float64 { return u.PodsPerSecond }

// Fleet is what one scheduler made of one random fleet.
type Fleet struct {
	Scheduler           string
	Percent, Nodes, Run int
	Seed                uint64
	// ZoneSafe groups are whole, and keep a majority without any one zone. Whole ones have every member bound.
	Groups, Whole, ZoneSafe    int
	Stuck, FailedProvisionings int
	Evenness                   Evenness
}

// costs returns the runs of one measurement, which may be none.
func (r *Results) costs(workload, scheduler string, nodes int) runs[Cost] {
	return only(r.Costs, func(c Cost) bool { return c.Workload == workload && c.Scheduler == scheduler && c.Nodes == nodes })
}

// peer returns the runs of another scheduler with which one of Berth's compares. The others' pods stay as they are where
// Berth's get a preference, since they have a stricter rule already.
func (r *Results) peer(ours Cost, scheduler string) runs[Cost] {
	if ours.Workload == Preferred {
		return r.costs(NoVolumes, scheduler, ours.Nodes)
	}
	return r.costs(ours.Workload, scheduler, ours.Nodes)
}

// rows returns the runs of each measurement, by workload and otherwise in the order in which they were made.
func (r *Results) rows() []runs[Cost] {
	rows := grouped(r.Costs, func(c Cost) any { return [3]any{c.Workload, c.Scheduler, c.Nodes} })
	return slices.Concat(grouped(rows, func(row runs[Cost]) any { return row[0].Workload })...)
}

func (r *Results) upstreamRows() []runs[Upstream] {
	return grouped(r.Upstream, func(u Upstream) any { return [3]any{u.Workload, u.Scheduler, u.Nodes} })
}

// upstream returns a scheduler's runs of the same case as another's.
func (r *Results) upstream(like Upstream, scheduler string) runs[Upstream] {
	return only(r.Upstream, func(u Upstream) bool {
		return u.Workload == like.Workload && u.Scheduler == scheduler && u.Nodes == like.Nodes
	})
}

// sizes returns those of the clusters on which costs were measured, smallest first.
func (r *Results) sizes() []int {
	var sizes []int
	for i := range r.Costs {
		sizes = append(sizes, r.Costs[i].Nodes)
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

// largest returns the last of sizes, or 0.
func (r *Results) largest() int { return slices.Max(append(r.sizes(), 0)) }

// fleets returns those that a scheduler has placed at one fill.
func (r *Results) fleets(scheduler string, percent int) []Fleet {
	return only(r.Fleets, func(f Fleet) bool { return f.Scheduler == scheduler && f.Percent == percent })
}

// total adds up some fleets, and averages their evenness.
func total(fleets []Fleet) (sum Fleet) {
	for _, f := range fleets {
		sum.Nodes = f.Nodes
		sum.Groups += f.Groups
		sum.Whole += f.Whole
		sum.ZoneSafe += f.ZoneSafe
		sum.Stuck += f.Stuck
		sum.FailedProvisionings += f.FailedProvisionings
		sum.Evenness.CPU += f.Evenness.CPU / float64(len(fleets))
		sum.Evenness.Disk += f.Evenness.Disk / float64(len(fleets))
	}
	return sum
}

// zoneSafePercent is of all groups.
func (f Fleet) zoneSafePercent() float64 { return 100 * float64(f.ZoneSafe) / float64(f.Groups) }
