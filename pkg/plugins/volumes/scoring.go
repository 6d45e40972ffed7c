package volumes

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
)

// PreScore skips a pod that needs no new volume.
func (pl *plugin) PreScore(_ context.Context, cycle fwk.CycleState, _ *v1.Pod, _ []fwk.NodeInfo) *fwk.Status {
	s, status := stateOf(cycle)
	if status == nil && !s.unplaced {
		return fwk.NewStatus(fwk.Skip)
	}
	return status
}

// Score prefers the node whose pools have the most space left. Pre-made volumes are scored as VolumeBinding does.
func (pl *plugin) Score(ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, info fwk.NodeInfo) (int64, *fwk.Status) {
	s, status := stateOf(cycle)
	if status != nil {
		return 0, status
	}
	if fit, _ := pl.cluster.Ledger.Fit(&s.candidate.Storage, info.Node()); fit != nil && fit.Measured {
		return fit.Left >> 20, nil // In MiB, so that normalising cannot overflow.
	}
	if !s.stock {
		return 0, nil
	}
	return pl.stock.Score(ctx, cycle, pod, info)
}

func (pl *plugin) ScoreExtensions() fwk.ScoreExtensions { return pl }

// NormalizeScore uses a third of the range. Free disk differs more between nodes than the stock score for CPU and memory
// does, and at full weight it would even out the disks at their expense.
func (pl *plugin) NormalizeScore(_ context.Context, _ fwk.CycleState, _ *v1.Pod, scores fwk.NodeScoreList) *fwk.Status {
	return helper.DefaultNormalizeScore(fwk.MaxScore/3, false, scores)
}
