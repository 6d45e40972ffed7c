package volumes

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/state"
)

const stateKey fwk.StateKey = Name

// preFilterState says which of the two checks a pod needs. Evicting a pod frees no disk, so preemption changes nothing.
type preFilterState struct {
	candidate *state.Candidate
	// stock is false in a probe for claims that may not exist.
	stock bool
	// unplaced is true if a claim still needs a volume.
	unplaced bool
}

func (s *preFilterState) Clone() fwk.StateData { return s }

func stateOf(cycle fwk.CycleState) (*preFilterState, *fwk.Status) {
	data, err := cycle.Read(stateKey)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	return data.(*preFilterState), nil
}

func (pl *plugin) PreFilter(
	ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo,
) (*fwk.PreFilterResult, *fwk.Status) {
	candidate, err := pl.cluster.Candidate(ctx, cycle, pod)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	result, status := pl.stock.PreFilter(ctx, cycle, pod, nodes)
	if !status.IsSuccess() && !status.IsSkip() {
		return nil, status
	}
	if candidate.Incomplete && !status.IsSkip() {
		return nil, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "a claim of the pod has only just been created")
	}
	s := &preFilterState{candidate, !status.IsSkip(), slices.ContainsFunc(candidate.Storage.Claims, storage.Unplaced)}
	cycle.Write(stateKey, s)
	if !s.stock && !s.unplaced {
		return nil, status
	}
	return result, nil
}

func (pl *plugin) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// Filter checks everything that VolumeBinding does but capacity, and then the storage rule.
func (pl *plugin) Filter(ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, info fwk.NodeInfo) *fwk.Status {
	s, status := stateOf(cycle)
	if status != nil {
		return status
	}
	if s.stock {
		if status = pl.stock.Filter(ctx, cycle, pod, info); !status.IsSuccess() {
			return status
		}
	}
	if s.unplaced {
		if _, shortfall := pl.cluster.Ledger.Fit(&s.candidate.Storage, info.Node()); shortfall != nil {
			return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, shortfall.Reason())
		}
	}
	return nil
}

// PostFilter adds the numbers of the node that came closest to the pod's event.
func (pl *plugin) PostFilter(
	_ context.Context, cycle fwk.CycleState, _ *v1.Pod, _ fwk.NodeToStatusReader,
) (*fwk.PostFilterResult, *fwk.Status) {
	if candidate := state.CandidateIn(cycle); candidate != nil {
		if shortfall := candidate.TakeShortfall(); shortfall != nil {
			return nil, fwk.NewStatus(fwk.Unschedulable, shortfall.Explain())
		}
	}
	return nil, fwk.NewStatus(fwk.Unschedulable)
}
