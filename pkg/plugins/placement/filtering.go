package placement

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/planner"
)

// PreFilter has the planner choose a member's node, and narrows the cycle to that. Of any other pod it checks only Berth's
// labels and annotations, and keeps it near its data.
func (pl *plugin) PreFilter(
	ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo,
) (*fwk.PreFilterResult, *fwk.Status) {
	candidate, err := cycle.Begin(ctx, pl.state, cycleState, pod)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	// A probe is the planner's own call of this PreFilter. A pod that has a node is here to be resized in place.
	if candidate.Probe || pod.Spec.NodeName != "" {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	pl.state.FirstCycle.Run(ctx, nodes)
	if pod.Spec.SchedulingGroup != nil && !pl.nativeGangs {
		pl.warnOfIgnoredGang(pod)
	}
	if why := pl.checkMarks(candidate); why != nil {
		return nil, candidate.Refuse(fwk.UnschedulableAndUnresolvable, why)
	}
	if candidate.IsMember() {
		return pl.preFilterMember(ctx, cycleState, candidate, nodes)
	}

	pl.warnIfUngrouped(pod)
	why := pl.checkInput(pod, nil)
	if why != nil {
		return nil, candidate.Refuse(fwk.UnschedulableAndUnresolvable, why)
	}
	return pl.keepNearData(ctx, candidate, nodes)
}

func (pl *plugin) preFilterMember(
	ctx context.Context, cycleState fwk.CycleState, candidate *cycle.Candidate, nodes []fwk.NodeInfo,
) (*fwk.PreFilterResult, *fwk.Status) {
	pod := candidate.Pod
	pl.notePremise(cycleState, pod)
	view := candidate.Join()
	pl.warnOfWhatIsIgnored(pod, view)
	why := pl.checkUndoing(candidate)
	if why == nil {
		why = pl.checkMember(pod, view)
	}
	if why != nil {
		return nil, candidate.Refuse(fwk.UnschedulableAndUnresolvable, why)
	}

	steering := move.Steering(view.Database, pl.state.Moves.Of(view.Key))
	if steering != nil {
		candidate.Succeed(steering, view)
	}
	prospects := pl.state.Horizon.Prospects(view.Fleet)
	view.Fleet = prospects.Fleet
	p := &planner.Planner{
		Prospects: prospects,
		State:     pl.state,
		Candidate: candidate,
		View:      view,
		Prober:    pl.profile.Begin(candidate, view.Fleet, nodes),
		Alone:     pl.nativeGangs && pod.Spec.SchedulingGroup != nil,
		Move:      steering,
	}
	decision := p.Decide(ctx)
	decision.Write(cycleState)
	candidate.PartOfStart = decision.PartOfStart

	// A plugin's error on some other node does not matter if a node was found.
	if err := p.Prober.Err(); err != nil && !decision.Fits {
		return nil, fwk.AsStatus(err)
	}
	if decision.Repeated {
		pl.state.Waker.Follow(pod)
	}
	if decision.Vacancy != nil {
		pl.state.Waker.Await(pod.UID, decision.Vacancy)
	}
	if decision.Unplanned {
		pl.warnOfAbandonedPlan(pod, view.Key.Name)
	}
	return narrow(candidate, decision)
}

// narrow turns a decision into PreFilter's answer.
func narrow(candidate *cycle.Candidate, decision *planner.Decision) (*fwk.PreFilterResult, *fwk.Status) {
	if decision.Refusal != nil {
		return nil, candidate.Refuse(decision.Code, decision.Refusal)
	}
	if why := unreachable(decision.Problem.Database.Subject.Pin); why != nil {
		return nil, candidate.Refuse(fwk.UnschedulableAndUnresolvable, why)
	}
	if decision.Nodes == nil {
		return nil, nil
	}
	return narrowTo(decision.Problem.Fleet, decision.Nodes), nil
}

// narrowTo has the cycle look only at some nodes.
func narrowTo(fleet *topology.Fleet, nodes *topology.NodeSet) *fwk.PreFilterResult {
	names := make(sets.Set[string], nodes.Len())
	for node := range nodes.All() {
		names.Insert(fleet.Node(node).Name)
	}
	return &fwk.PreFilterResult{NodeNames: names}
}

// PreFilterExtensions is nil, because no other pod's coming or going changes a planner.Decision.
func (pl *plugin) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// Filter applies the survival rule. It does not rely on PreFilter's narrowing, which a nominated node bypasses.
func (pl *plugin) Filter(_ context.Context, cycleState fwk.CycleState, _ *v1.Pod, info fwk.NodeInfo) *fwk.Status {
	decision := planner.DecisionIn(cycleState)
	if candidate := cycle.In(cycleState); candidate != nil && !candidate.IsMember() {
		return nil
	}
	if decision == nil {
		return fwk.AsStatus(fmt.Errorf("%s is enabled for Filter but not for PreFilter", Name))
	}
	ranking := decision.Ranking
	node, known := decision.Problem.Fleet.Index(info.Node().Name)
	switch {
	case !known || !ranking.Whole().Nodes().Has(node):
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, refusal.SummaryOutOfReach)
	case !ranking.Nodes().Has(node):
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, decision.Steering.Summary(node))
	case !ranking.Allows(node):
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, decision.Problem.Summary(ranking.Why(node)))
	case decision.Nodes != nil && !decision.Nodes.Has(node):
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, refusal.SummaryNotPlanned)
	}
	return nil
}
