package volumes

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/state"
)

// Reserve charges the pod's new claims to their pools.
func (pl *plugin) Reserve(ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	if status := pl.cluster.Reserve(state.CandidateIn(cycle), node); !status.IsSuccess() {
		return status
	}
	return pl.stock.Reserve(ctx, cycle, pod, node)
}

// Unreserve ends the charges, but for claims that have reached the driver.
func (pl *plugin) Unreserve(ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, node string) {
	pl.stock.Unreserve(ctx, cycle, pod, node)
	pl.cluster.Unreserve(state.CandidateIn(cycle))
}

func (pl *plugin) PreBindPreFlight(
	ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, node string,
) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	return pl.stock.PreBindPreFlight(ctx, cycle, pod, node)
}

// PreBind has the volumes created, and waits for them.
func (pl *plugin) PreBind(ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	pl.cluster.Ledger.Bind(string(pod.UID))
	status := pl.stock.PreBind(ctx, cycle, pod, node)
	if !status.IsSuccess() {
		pl.cluster.AwaitClaims(ctx, state.CandidateIn(cycle))
	}
	return status
}

func (pl *plugin) PostBind(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) {
	pl.cluster.Bound(pod)
}
