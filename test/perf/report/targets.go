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

func (t *target) verdict() string {
	verdict := "missed"
	if t.value <= t.limit*(1+1e-9) { // Equal layouts can differ by rounding.
		verdict = "met"
	}
	if t.offSize {
		verdict += " (not the target's size)"
	}
	return verdict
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
	}{{Local, 1.0 / 300}, {Returning, 1.0 / 10}, {NoVolumes, 1.0 / 2}} {
		if a, b := ours(goal.workload), r.cost(goal.workload, Stock, largest); a != nil && b != nil {
			add("CPU per pod ÷ stock's", goal.workload+", "+nodes, goal.limit, cpuRatio(a, b), true)
		}
	}
	for _, workload := range scaling {
		if a, b := ours(workload), r.cost(workload, Berth, smallest); a != nil && b != nil && a != b {
			add("Growth of CPU per pod", workload+", "+whole(smallest)+" to "+nodes, 2, cpuRatio(a, b), smallest == targetFewNodes)
		}
	}
	if a, b := ours(ResidentMany), ours(ResidentFew); a != nil && b != nil {
		add("Growth of CPU per pod", whole(b.Background)+" to "+whole(a.Background)+" members", 2, cpuRatio(a, b),
			a.Background == targetResidents)
	}
	if a, b := ours(Blocked), ours(Live); a != nil && b != nil {
		where := whole(a.Background) + " unplaceable groups"
		add("Time per pod, with ÷ without", where, 1.2, timeRatio(a, b), a.Background == targetBlocked)
		add("CPU per pod, with ÷ without", where, 1.2, cpuRatio(a, b), a.Background == targetBlocked)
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
				worst.value, worst.where = goal.ratio(ours, peer), fmt.Sprintf("%s, %s nodes, %s", peer.Workload, whole(peer.Nodes), peer.Scheduler)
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
