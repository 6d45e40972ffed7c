package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// The sizes for which the targets are set.
const (
	targetFewNodes  = 150
	targetNodes     = 5000
	targetResidents = 30000
	targetBlocked   = 1000
	// wholeFill is the highest fill at which every group is to be whole and zone-safe.
	wholeFill = 90
)

// target is an upper limit, and what was measured against it.
type target struct {
	what, where  string
	limit, value float64
	// exact figures are counts, times or percentages, and the others ratios.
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

func secondsPerPod(c Cost) float64 { return 1 / c.PodsPerSecond() }

// targets leaves out those whose measurements the run lacks.
func (r *Results) targets() []target {
	measured := slices.Concat(r.stockTargets(), r.floorTargets(), r.growthTargets(), r.worstCases(), r.loadTargets(), r.upstreamTargets())
	measured = slices.DeleteFunc(measured, func(t target) bool { return t.value == 0 || math.IsNaN(t.value) })
	return append(measured, r.qualityTargets()...)
}

func onNodes(workload string, nodes int) string { return workload + ", " + whole(nodes) + " nodes" }

// stockTargets holds each of Berth's measurements to the stock scheduler's.
func (r *Results) stockTargets() []target {
	onLargeCluster := map[string]float64{Local: 1.0 / 1500, Returning: 1.0 / 10, NoVolumes: 1.0 / 8, Preferred: 1.0 / 8}
	var targets []target
	for _, ours := range r.rows() {
		c := ours[0]
		if c.Scheduler != Berth {
			continue
		}
		t := target{what: "CPU per pod ÷ stock's", where: onNodes(c.Workload, c.Nodes), limit: 1}
		t.value = ours.against(r.peer(c, Stock), Cost.CPUPerPod)
		switch {
		case c.Nodes >= targetNodes && onLargeCluster[c.Workload] > 0:
			t.limit = onLargeCluster[c.Workload]
		case c.Nodes <= targetFewNodes && (c.Workload == NoVolumes || c.Workload == Preferred):
			t.limit = 2.0 / 3
		}
		targets = append(targets, t)
	}
	return targets
}

func (r *Results) floorTargets() []target {
	var targets []target
	for _, ours := range r.rows() {
		if c := ours[0]; c.Scheduler == Berth {
			value := ours.against(r.peer(c, Floor), Cost.CPUPerPod)
			targets = append(targets, target{what: "CPU per pod ÷ the floor's", where: onNodes(c.Workload, c.Nodes), limit: 2, value: value})
		}
	}
	return targets
}

// growthTargets keep Berth's cost from growing much with the cluster.
func (r *Results) growthTargets() []target {
	nodes := r.largest()
	if nodes <= targetFewNodes {
		return nil
	}
	var targets []target
	for _, workload := range scaling {
		targets = append(targets, target{
			what: "Growth of CPU per pod", where: workload + ", " + whole(targetFewNodes) + " to " + whole(nodes) + " nodes", limit: 2,
			value: r.costs(workload, Berth, nodes).against(r.costs(workload, Berth, targetFewNodes), Cost.CPUPerPod),
		})
	}
	return targets
}

// worstCases hold every workload and size to a limit, by the one on which Berth does worst.
func (r *Results) worstCases() []target {
	var targets []target
	for _, goal := range []struct {
		what   string
		peers  []string
		limit  float64
		figure func(Cost) float64
	}{
		{what: "Peak memory ÷ stock's, at worst", peers: []string{Stock}, limit: 1.5, figure: Cost.peakBytes},
		{what: "CPU per pod ÷ a peer's, at worst", peers: []string{Stock, Gangs}, limit: 1, figure: Cost.CPUPerPod},
		{what: "Time per pod ÷ a peer's, at worst", peers: []string{Stock, Gangs}, limit: 1, figure: secondsPerPod},
	} {
		worst := target{what: goal.what, limit: goal.limit}
		for _, theirs := range r.rows() {
			peer := theirs[0]
			value := r.costs(peer.Workload, Berth, peer.Nodes).against(theirs, goal.figure)
			if slices.Contains(goal.peers, peer.Scheduler) && value > worst.value {
				worst.value = value
				worst.where = onNodes(peer.Workload, peer.Nodes) + ", " + peer.Scheduler
			}
		}
		targets = append(targets, worst)
	}
	return targets
}

// loadTargets are those of the workloads that run only on the largest cluster.
func (r *Results) loadTargets() []target {
	nodes := r.largest()
	ours := func(workload string) runs[Cost] { return r.costs(workload, Berth, nodes) }
	background := func(workload string) int {
		return int(ours(workload).of(func(c Cost) float64 { return float64(c.Background) }).median)
	}
	members := whole(background(ResidentMany)) + " members"
	otherMembers := nodes != targetNodes || background(ResidentMany) != targetResidents
	blocked := whole(background(Blocked)) + " unplaceable groups, under churn"
	otherBlocked := nodes != targetNodes || background(Blocked) != targetBlocked
	return []target{
		{
			what: "Peak memory ÷ stock's", where: members, limit: 1, offSize: otherMembers,
			value: ours(ResidentMany).against(r.costs(ResidentMany, Stock, nodes), Cost.peakBytes),
		},
		{
			what: "Growth of CPU per pod", where: whole(background(ResidentFew)) + " to " + members, limit: 2, offSize: otherMembers,
			value: ours(ResidentMany).against(ours(ResidentFew), Cost.CPUPerPod),
		},
		{
			what: "Time per pod, with ÷ without", where: blocked, limit: 1.2, offSize: otherBlocked,
			value: ours(Blocked).against(ours(Churn), secondsPerPod),
		},
		{
			what: "CPU per pod, with ÷ without", where: blocked, limit: 1.2, offSize: otherBlocked,
			value: ours(Blocked).against(ours(Churn), Cost.CPUPerPod),
		},
		{
			what: "Volume to pod, p99 in ms", where: onNodes(OneByOne, nodes), limit: 100, exact: true,
			value: ours(OneByOne).of(func(c Cost) float64 { return 1000 * c.VolumeToPod.P99 }).median,
		},
		{
			what: "Seconds to plan 300 members", where: whole(nodes) + " nodes", limit: 1, exact: true, offSize: nodes != targetNodes,
			value: r.planSeconds().median,
		},
	}
}

func (r *Results) planSeconds() spread {
	return r.costs(Plan, Berth, r.largest()).of(func(c Cost) float64 { return c.DecisionSeconds })
}

// upstreamTargets show whether ordinary pods lose anything under Berth's profile.
func (r *Results) upstreamTargets() []target {
	var targets []target
	for _, ours := range r.upstreamRows() {
		if u := ours[0]; u.Workload == Basic && u.Scheduler == Berth {
			value := r.upstream(u, Stock).against(ours, Upstream.podsPerSecond)
			targets = append(targets, target{what: "Time per pod ÷ stock's", where: onNodes(Basic, u.Nodes), limit: 1, value: value})
		}
	}
	return targets
}

func (r *Results) qualityTargets() []target {
	var targets []target
	for _, percent := range r.fills() {
		ours := total(r.fleets(Berth, percent))
		if ours.Groups == 0 {
			continue
		}
		where := fmt.Sprintf("fleets %d%% full", percent)
		unsafe := target{what: "Percent of groups not whole and zone-safe", where: where, value: 100 - ours.zoneSafePercent(), exact: true}
		if percent > wholeFill {
			unsafe.limit = 2
		}
		failed := target{what: "Failed provisionings", where: where, value: float64(ours.FailedProvisionings), exact: true}
		targets = append(targets, unsafe, failed)
		if stock := total(r.fleets(Stock, percent)); stock.Groups > 0 {
			targets = append(targets,
				target{what: "Unevenness of CPU ÷ stock's", where: where, limit: 1, value: ours.Evenness.CPU / stock.Evenness.CPU},
				target{what: "Unevenness of disk ÷ stock's", where: where, limit: 1, value: ours.Evenness.Disk / stock.Evenness.Disk})
		}
	}
	return targets
}
