package volumes

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/cycle"
)

// Reserve charges the pod's new claims to their pools.
func (pl *plugin) Reserve(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	status := cycle.In(cycleState).Reserve(node)
	if !status.IsSuccess() {
		return status
	}
	return pl.stock.Reserve(ctx, cycleState, pod, node)
}

// Unreserve ends the charges, but for claims that have reached the driver.
func (pl *plugin) Unreserve(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, node string) {
	s, _ := stateOf(cycleState) // Without it, nothing was assumed.
	if s != nil && !s.leftToBinder {
		pl.stock.Unreserve(ctx, cycleState, pod, node)
	}
	cycle.In(cycleState).Unreserve()
}

// PreBindPreFlight implements fwk.PreBindPlugin.
func (pl *plugin) PreBindPreFlight(
	ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, node string,
) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	return pl.stock.PreBindPreFlight(ctx, cycleState, pod, node)
}

// PreBind has the volumes created, and waits for them.
func (pl *plugin) PreBind(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	s, status := stateOf(cycleState)
	if status != nil {
		return status
	}
	pl.state.Ledger.Bind(string(pod.UID))
	status = pl.bindPromptly(ctx, cycleState, s, pod, node)
	if !status.IsSuccess() {
		pl.awaitClaims(ctx, s.candidate.Storage.Claims)
	}
	return status
}

// PostBind lets the reservation end. The claims and their volumes stay charged.
func (pl *plugin) PostBind(_ context.Context, _ fwk.CycleState, pod *v1.Pod, _ string) {
	pl.state.Promises.Bound(pod)
}
