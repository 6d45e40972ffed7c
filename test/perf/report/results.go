package report

// The schedulers.
const (
	Berth = "berth"
	Stock = "stock"
	Gangs = "gangs"
)

// The workloads.
const (
	NoVolumes    = "no-volumes"
	Local        = "local"
	Zonal        = "zonal"
	Returning    = "returning"
	NearlyFull   = "nearly-full"
	Plan         = "plan"
	Live         = "live"
	Blocked      = "blocked"
	ResidentFew  = "resident-few"
	ResidentMany = "resident-many"
)

// scaling are the workloads that run at every size.
var scaling = []string{Local, Zonal, Returning, NoVolumes}

// Results is all that one run measured.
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
	// Background counts what surrounds the pods: resident members, unplaceable groups or full nodes.
	Background int
	// Seconds is the time until the last pod was bound.
	Seconds, CPUSeconds float64
	PeakBytes           int64
	// Decision is the time to choose a node. Attempt runs on until the pod is bound.
	Decision, Attempt Latency
	// DecisionSeconds is the sum of all decisions.
	DecisionSeconds float64
	Evenness        Evenness
}

// CPUPerPod is in seconds.
func (c *Cost) CPUPerPod() float64 { return c.CPUSeconds / float64(c.Pods) }

// PodsPerSecond is the mean over the measurement.
func (c *Cost) PodsPerSecond() float64 { return float64(c.Pods) / c.Seconds }

// Upstream is one case of scheduler_perf.
type Upstream struct {
	Workload, Scheduler string
	Nodes, Pods         int
	// PodsPerSecond is zero if the case was too short to sample.
	PodsPerSecond     float64
	Decision, Attempt Latency
}

// Fleet is what one scheduler made of one random fleet.
type Fleet struct {
	Scheduler      string
	Percent, Nodes int
	Seed           uint64
	// Whole groups have every member bound. ZoneSafe ones are whole, and keep a majority without any one zone.
	Groups, Whole, ZoneSafe    int
	Stuck, FailedProvisionings int
	Evenness                   Evenness
}

// cost returns a measurement, or nil.
func (r *Results) cost(workload, scheduler string, nodes int) *Cost {
	for i := range r.Costs {
		if c := &r.Costs[i]; c.Workload == workload && c.Scheduler == scheduler && c.Nodes == nodes {
			return c
		}
	}
	return nil
}

// sizes returns the smallest and the largest cluster that was measured.
func (r *Results) sizes() (smallest, largest int) {
	for i := range r.Costs {
		if i == 0 || r.Costs[i].Nodes < smallest {
			smallest = r.Costs[i].Nodes
		}
		largest = max(largest, r.Costs[i].Nodes)
	}
	return smallest, largest
}

// total adds up a scheduler's fleets of one fill, and averages their evenness.
func (r *Results) total(scheduler string, percent int) (sum Fleet, fleets int) {
	for _, f := range r.Fleets {
		if f.Scheduler == scheduler && f.Percent == percent {
			fleets++
			sum.Nodes = f.Nodes
			sum.Groups += f.Groups
			sum.Whole += f.Whole
			sum.ZoneSafe += f.ZoneSafe
			sum.Stuck += f.Stuck
			sum.FailedProvisionings += f.FailedProvisionings
			sum.Evenness.CPU += (f.Evenness.CPU - sum.Evenness.CPU) / float64(fleets)
			sum.Evenness.Disk += (f.Evenness.Disk - sum.Evenness.Disk) / float64(fleets)
		}
	}
	return sum, fleets
}
