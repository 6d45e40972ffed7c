package probe

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// preferences are the plugins that score what the pod itself asks for.
var preferences = []string{names.NodeAffinity, names.TaintToleration, names.InterPodAffinity, names.PodTopologySpread}

// score sorts feasible nodes of one rank, best first. If a plugin fails, they stay in the order of the cheap guess.
func (b *Probe) score(ctx context.Context, batch []entry) []entry {
	if len(batch) < 2 {
		return batch
	}
	scores, status := b.runScorePlugins(ctx, batch)
	b.prober.noteError(status)
	if !status.IsSuccess() {
		return batch
	}

	preference := make(map[int32]int64, len(batch))
	total := make(map[int32]int64, len(batch))
	for i, e := range batch {
		total[e.node] = scores[i].TotalScore
		for _, score := range scores[i].Scores {
			if slices.Contains(preferences, score.Name) {
				preference[e.node] += score.Score
			}
		}
	}
	ratings := cycle.RatingsIn(b.cycleState)
	slices.SortStableFunc(batch, func(x, y entry) int {
		diskX := ratings[b.prober.fleet.Node(int(x.node)).Name]
		diskY := ratings[b.prober.fleet.Node(int(y.node)).Name]
		return cmp.Or(
			cmp.Compare(x.far, y.far),
			falseFirst(diskX.Roomless, diskY.Roomless),
			cmp.Compare(preference[y.node], preference[x.node]),
			cmp.Compare(diskX.Waste, diskY.Waste),
			cmp.Compare(x.zone, y.zone),
			cmp.Compare(x.packing, y.packing),
			cmp.Compare(x.firsts, y.firsts),
			cmp.Compare(diskX.Crowding, diskY.Crowding),
			cmp.Compare(total[y.node], total[x.node]))
	})
	return batch
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}

func (b *Probe) runScorePlugins(ctx context.Context, batch []entry) ([]fwk.NodePluginScores, *fwk.Status) {
	// A node whose room is kept for a seat is not as empty as it looks.
	infos := b.prober.infosOf(batch)
	for i, info := range infos {
		infos[i] = promises.WithSeats(info, b.candidate.HeldSeats(info))
	}

	pod := withoutDefaultSpread(b.withoutIdleTerms(batch))
	status := b.prober.handle.RunPreScorePlugins(ctx, b.cycleState, pod, infos)
	if !status.IsSuccess() {
		return nil, status
	}
	return b.prober.handle.RunScorePlugins(ctx, b.cycleState, pod, infos)
}

// withoutDefaultSpread returns a pod that PodTopologySpread scores only by the pod's own constraints.
//
// The survival rule replaces the default soft spread, which costs a pass over all nodes. The plugin leaves the default
// out for a pod that has any constraint, and does not score a hard one. So an empty hard constraint turns it off.
func withoutDefaultSpread(pod *v1.Pod) *v1.Pod {
	if len(pod.Spec.TopologySpreadConstraints) > 0 {
		return pod
	}
	constrained := *pod
	constrained.Spec.TopologySpreadConstraints = []v1.TopologySpreadConstraint{{WhenUnsatisfiable: v1.DoNotSchedule}}
	return &constrained
}
