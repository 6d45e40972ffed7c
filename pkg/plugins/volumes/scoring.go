package volumes

import (
	"context"
	"math"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/state/ledger"
)

const scoresKey fwk.StateKey = Name + "/scores"

// poolScores has a score for each node on which the pod would take space from a published pool.
type poolScores map[string]int64

func (s poolScores) Clone() fwk.StateData { return s }

// PreScore favours the nodes on which the pod's new volumes leave the pools most evenly filled.
func (pl *plugin) PreScore(_ context.Context, cycleState fwk.CycleState, _ *v1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	s, status := stateOf(cycleState)
	if status != nil {
		return status
	}
	if !s.unplaced {
		return fwk.NewStatus(fwk.Skip)
	}
	var names []string
	var fits []*ledger.Fit
	for _, info := range nodes {
		fit, shortfall := pl.state.Ledger.Fit(&s.candidate.Storage, info.Node())
		if shortfall == nil && fit.Tracked() {
			names = append(names, info.Node().Name)
			fits = append(fits, fit)
		}
	}
	scores := make(poolScores, len(fits))
	for i, penalty := range ledger.Penalties(fits) {
		scores[names[i]] = int64(math.Round(max(float64(fwk.MaxScore)-penalty, 0)))
	}
	cycleState.Write(scoresKey, scores)
	return nil
}

// Score gives what PreScore found. Pre-made volumes are scored as VolumeBinding does.
func (pl *plugin) Score(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, info fwk.NodeInfo) (int64, *fwk.Status) {
	s, status := stateOf(cycleState)
	if status != nil {
		return 0, status
	}
	data, _ := cycleState.Read(scoresKey) // It is missing if the profile disables PreScore.
	scores, _ := data.(poolScores)
	if score, ok := scores[info.Node().Name]; ok || !s.stock {
		return score, nil
	}
	return pl.stock.Score(ctx, cycleState, pod, info)
}

// ScoreExtensions is nil, because the scores are in range already.
func (pl *plugin) ScoreExtensions() fwk.ScoreExtensions { return nil }
