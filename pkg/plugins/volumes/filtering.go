package volumes

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/cycle"
)

const stateKey fwk.StateKey = Name

// preFilterState says which of the two checks a pod needs.
type preFilterState struct {
	candidate *cycle.Candidate
	// stock is false in a probe for claims that may not exist.
	stock bool
	// takesDisk is true if a claim still needs a volume, or has one that follows the pod.
	takesDisk bool
	// leftToBinder is true once all claims are bound, while VolumeBinding's PreBind may still run. It has nothing to undo then.
	leftToBinder bool
}

func (s *preFilterState) Clone() fwk.StateData { return s }

func stateOf(cycleState fwk.CycleState) (*preFilterState, *fwk.Status) {
	data, err := cycleState.Read(stateKey)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	return data.(*preFilterState), nil
}

// PreFilter runs VolumeBinding's, and notes which checks the pod needs.
func (pl *plugin) PreFilter(
	ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo,
) (*fwk.PreFilterResult, *fwk.Status) {
	candidate, err := cycle.Begin(ctx, pl.state, cycleState, pod)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	result, status := pl.stock.PreFilter(ctx, cycleState, pod, nodes)
	if !status.IsSuccess() && !status.IsSkip() {
		return nil, status
	}
	if candidate.Incomplete && !status.IsSkip() {
		// VolumeBinding has found a claim that was missing a moment ago, when the candidate was made.
		return nil, candidate.Refuse(fwk.UnschedulableAndUnresolvable, refusal.ClaimUnseen{})
	}
	candidate.Storage.AnySize = pl.hasOwnShape
	claims := candidate.Storage.Claims
	s := &preFilterState{
		candidate: candidate,
		stock:     !status.IsSkip(),
		takesDisk: slices.ContainsFunc(claims, storage.Unplaced) || pl.state.Ledger.Follows(claims...),
	}
	cycleState.Write(stateKey, s)
	if !s.stock && !s.takesDisk {
		return nil, status
	}
	return result, nil
}

// PreFilterExtensions is nil, because evicting a pod frees no disk.
func (pl *plugin) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// Filter checks everything that VolumeBinding does but capacity, and then the storage rule.
func (pl *plugin) Filter(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, info fwk.NodeInfo) *fwk.Status {
	s, status := stateOf(cycleState)
	if status != nil {
		return status
	}
	if s.stock {
		status = pl.stock.Filter(ctx, cycleState, pod, info)
		if !status.IsSuccess() {
			return status
		}
	}
	if s.takesDisk {
		_, shortfall := pl.state.Ledger.Fit(&s.candidate.Storage, info.Node())
		if shortfall != nil {
			return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, refusal.Storage{Shortfall: *shortfall}.Summary())
		}
	}
	return nil
}

// PostFilter adds the numbers of the node that came closest to the pod's event.
func (pl *plugin) PostFilter(
	_ context.Context, cycleState fwk.CycleState, _ *v1.Pod, _ fwk.NodeToStatusReader,
) (*fwk.PostFilterResult, *fwk.Status) {
	candidate := cycle.In(cycleState)
	if candidate == nil || candidate.Shortfall() == nil {
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	return nil, candidate.Hint(fwk.Unschedulable, *candidate.Shortfall())
}
