package placement

import (
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/planner"
)

// noteClaims has a member's claims noted as its own. PreBind calls it before any volume is asked for: from then on the pod
// may go, and leave only its claims to say where the member is. PostBind calls it too, since a pod whose claims are all
// bound skips PreBind.
func (pl *plugin) noteClaims(cycleState fwk.CycleState) {
	if decision := planner.DecisionIn(cycleState); decision != nil {
		pl.state.Notes.Binding(decision.Problem.Database)
	}
}
