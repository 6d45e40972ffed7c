package report

import (
	"fmt"
	"slices"
	"strconv"
)

// The sizes for which the targets are set.
const (
	targetFewNodes  = 500
	targetNodes     = 5000
	targetResidents = 30000
	targetBlocked   = 1000
	targetFill      = 70
)

// target is an upper limit, and what was measured against it.
type target struct {
	what, where  string
	limit, value float64
	// exact figures are counts or seconds, and the others ratios.
	exact bool
	// offSize is set if the run was not of the size for which the limit is set.
	offSize bool
}

func (t *target) outcome() string {
	outcome := "missed"
	if t.value <= t.limit*(1+1e-9) { // Equal layouts can differ by rounding.
		outcome = "met"
	}
	if t.offSize {
		outcome += " (not the target's size)"
	}
	return outcome
}

func (t *target) show(v float64) string {
	if t.exact {
		return strconv.FormatFloat(v, 'g', 3, 64)
	}
	return ratio(v)
}

func cpuRatio(a, b *Cost) float64 { return a.CPUPerPod() / b.CPUPerPod() }

func memoryRatio(a, b *Cost) float64 { return float64(a.PeakBytes) / float64(b.PeakBytes) }

func timeRatio(a, b *Cost) float64 { return b.PodsPerSecond() / a.PodsPerSecond() }

// targets leaves out those whose measurements the run lacks.
func (r *Results) targets() []target {
	return slices.Concat(r.costTargets(), r.worstCases(), r.qualityTargets())
}

func (r *Results) costTargets() []target {
	var targets []target
	smallest, largest := r.sizes()
	ours := func(workload string) *Cost { return r.cost(workload, Berth, largest) }
	add := func(what, where string, limit, value float64, rightSize bool) {
		targets = append(targets, target{what: what, where: where, limit: limit, value: value, offSize: !rightSize || largest != targetNodes})
	}
	nodes := whole(largest) + " nodes"

	for _, goal := range []struct {
		workload string
		limit    float64
	}{
		{workload: Local, limit: 1.0 / 300},
		{workload: Returning, limit: 1.0 / 10},
		{workload: NoVolumes, limit: 1.0 / 2},
	} {
		berth := ours(goal.workload)
		stock := r.cost(goal.workload, Stock, largest)
		if berth != nil && stock != nil {
			add("CPU per pod ÷ stock's", goal.workload+", "+nodes, goal.limit, cpuRatio(berth, stock), true)
		}
	}
	for _, workload := range scaling {
		large := ours(workload)
		small := r.cost(workload, Berth, smallest)
		if large != nil && small != nil && large != small {
			add("Growth of CPU per pod", workload+", "+whole(smallest)+" to "+nodes, 2, cpuRatio(large, small), smallest == targetFewNodes)
		}
	}
	many := ours(ResidentMany)
	few := ours(ResidentFew)
	if many != nil && few != nil {
		add("Growth of CPU per pod", whole(few.Background)+" to "+whole(many.Background)+" members", 2, cpuRatio(many, few),
			many.Background == targetResidents)
	}
	blocked := ours(Blocked)
	live := ours(Live)
	if blocked != nil && live != nil {
		where := whole(blocked.Background) + " unplaceable groups"
		add("Time per pod, with ÷ without", where, 1.2, timeRatio(blocked, live), blocked.Background == targetBlocked)
		add("CPU per pod, with ÷ without", where, 1.2, cpuRatio(blocked, live), blocked.Background == targetBlocked)
	}
	if c := ours(Plan); c != nil {
		add("Seconds to plan 300 members", nodes, 1, c.DecisionSeconds, true)
		targets[len(targets)-1].exact = true
	}
	return targets
}

// worstCases holds every workload and size to a limit, by the one on which Berth does worst.
func (r *Results) worstCases() []target {
	var targets []target
	for _, goal := range []struct {
		what  string
		peers []string
		limit float64
		ratio func(ours, peer *Cost) float64
	}{
		{"Peak memory ÷ stock's, at worst", []string{Stock}, 1.5, memoryRatio},
		{"CPU per pod ÷ a peer's, at worst", []string{Stock, Gangs}, 1, cpuRatio},
		{"Time per pod ÷ a peer's, at worst", []string{Stock, Gangs}, 1, timeRatio},
		{"Unevenness of CPU ÷ stock's, at worst", []string{Stock}, 1, func(ours, peer *Cost) float64 {
			if ours.Pods != peer.Pods {
				return 0 // Different loads do not compare.
			}
			return ours.Evenness.CPU / peer.Evenness.CPU
		}},
	} {
		worst := target{what: goal.what, limit: goal.limit}
		for i := range r.Costs {
			peer := &r.Costs[i]
			ours := r.cost(peer.Workload, Berth, peer.Nodes)
			if ours != nil && slices.Contains(goal.peers, peer.Scheduler) && goal.ratio(ours, peer) > worst.value {
				worst.value = goal.ratio(ours, peer)
				worst.where = fmt.Sprintf("%s, %s nodes, %s", peer.Workload, whole(peer.Nodes), peer.Scheduler)
			}
		}
		if worst.where != "" {
			targets = append(targets, worst)
		}
	}
	return targets
}

func (r *Results) qualityTargets() []target {
	var targets []target
	for _, percent := range r.fills() {
		ours, fleets := r.total(Berth, percent)
		if fleets == 0 {
			continue
		}
		where := fmt.Sprintf("fleets %d%% full", percent)
		if percent <= targetFill {
			targets = append(targets,
				target{what: "Groups not whole and zone-safe", where: where, value: float64(ours.Groups - ours.ZoneSafe), exact: true})
		}
		targets = append(targets, target{what: "Failed provisionings", where: where, value: float64(ours.FailedProvisionings), exact: true})
		if stock, fleets := r.total(Stock, percent); fleets > 0 {
			targets = append(targets,
				target{what: "Unevenness of CPU ÷ stock's", where: where, limit: 1, value: ours.Evenness.CPU / stock.Evenness.CPU},
				target{what: "Unevenness of disk ÷ stock's", where: where, limit: 1, value: ours.Evenness.Disk / stock.Evenness.Disk})
		}
	}
	return targets
}
