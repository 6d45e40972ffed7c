package placement

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/state"
)

const premiseKey fwk.StateKey = "berth.dev/premise"

// premiseData carries a new member's premise from PreFilter to PreBind.
type premiseData struct{ *state.Premise }

// Clone implements fwk.StateData. A premise does not change.
func (d premiseData) Clone() fwk.StateData { return d }

// notePremise must come before the cycle reads the member's database or policy.
func (pl *plugin) notePremise(cycleState fwk.CycleState, pod *v1.Pod) {
	if premise := pl.state.PremiseOf(pod); premise != nil {
		cycleState.Write(premiseKey, premiseData{Premise: premise})
	}
}

// premiseIn returns nil for a pod that is no new member.
func premiseIn(cycleState fwk.CycleState) *state.Premise {
	data, _ := cycleState.Read(premiseKey) // The error says that it is missing.
	noted, _ := data.(premiseData)
	return noted.Premise
}

// premiseIsStale reports whether confirmPremise would have to ask the API server.
func premiseIsStale(cycleState fwk.CycleState) bool {
	premise := premiseIn(cycleState)
	return premise != nil && !premise.IsFresh()
}

// confirmPremise refuses a new member whose node was chosen by a policy or a size that is out of date, or may be.
func (pl *plugin) confirmPremise(ctx context.Context, cycleState fwk.CycleState) *fwk.Status {
	premise := premiseIn(cycleState)
	if premise == nil {
		return nil
	}
	why := pl.state.Confirm(ctx, premise)
	if why == nil {
		return nil
	}
	// An error has the pod tried again after its back-off. An event would not: the change has been announced already.
	return cycle.In(cycleState).Refuse(fwk.Error, why)
}
