package volumes

import (
	"context"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	schedulerv1 "k8s.io/kube-scheduler/config/v1"
	fwk "k8s.io/kube-scheduler/framework"
	configv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"

	"berth.dev/berth/internal/scheduler/cycle"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// hasOwnShape reports whether a profile has another shape than upstream's default, which favours the largest volume.
func hasOwnShape(args *berthconfig.BerthVolumesArgs) bool {
	var defaults schedulerv1.VolumeBindingArgs
	configv1.SetDefaults_VolumeBindingArgs(&defaults)
	return len(args.Shape) > 0 && !slices.Equal(args.Shape, defaults.Shape)
}

// PreScore has the ledger rate the nodes for the pod's volumes.
func (pl *plugin) PreScore(_ context.Context, cycleState fwk.CycleState, _ *v1.Pod, infos []fwk.NodeInfo) *fwk.Status {
	s, status := stateOf(cycleState)
	if status != nil {
		return status
	}
	if !s.takesDisk {
		return fwk.NewStatus(fwk.Skip)
	}
	nodes := make([]*v1.Node, len(infos))
	for i, info := range infos {
		nodes[i] = info.Node()
	}
	cycle.Ratings(pl.state.Ledger.Rate(&s.candidate.Storage, nodes)).Write(cycleState)
	return nil
}

// Score gives what PreScore found. A profile with a shape of its own has pre-made volumes scored as VolumeBinding does.
func (pl *plugin) Score(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, info fwk.NodeInfo) (int64, *fwk.Status) {
	s, status := stateOf(cycleState)
	if status != nil {
		return 0, status
	}
	rating, rated := cycle.RatingsIn(cycleState)[info.Node().Name]
	switch {
	case !rated:
		return 0, nil
	case rating.Premade && pl.hasOwnShape && s.stock:
		return pl.stock.Score(ctx, cycleState, pod, info)
	default:
		return int64(math.Round(max(float64(fwk.MaxScore)-rating.Penalty, 0))), nil
	}
}

// ScoreExtensions is nil, because the scores are in range already.
func (pl *plugin) ScoreExtensions() fwk.ScoreExtensions { return nil }
