package placement

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/planner"
)

// settlesForLess reports whether a new member's group will not survive some loss, with the member on a node.
func settlesForLess(cycleState fwk.CycleState, nodeName string) bool {
	decision := planner.DecisionIn(cycleState)
	if decision == nil || premiseIn(cycleState) == nil {
		return false
	}
	node, known := decision.Problem.Fleet.Index(nodeName)
	return known && decision.Warning(node) != ""
}

// confirmFleet refuses a new member that settles for less only because the watch of nodes or of autoscalers is behind, or
// may be. Where there are enough domains it asks nothing of the API server.
func (pl *plugin) confirmFleet(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	if !settlesForLess(cycleState, node) {
		return nil
	}
	why := pl.state.ConfirmFleet(ctx, pod, planner.DecisionIn(cycleState).Prospects)
	if why == nil {
		return nil
	}
	// An error has the pod tried again after its back-off. The node's event may have come already.
	return cycle.In(cycleState).Refuse(fwk.Error, why)
}
