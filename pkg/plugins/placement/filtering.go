package placement

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/state"
)

const stateKey fwk.StateKey = Name

// preFilterState is a member's look-ahead. Preemption cannot change it: a victim whose volume pins it keeps its domain,
// and a member does not preempt its own group for a domain.
type preFilterState struct {
	planner.Decision
	layout *problem.Problem
}

func (s *preFilterState) Clone() fwk.StateData { return s }

// stateOf returns nil for a pod that is no member, or that was refused before the look-ahead.
func stateOf(cycle fwk.CycleState) *preFilterState {
	data, _ := cycle.Read(stateKey) // The error says that it is missing.
	s, _ := data.(*preFilterState)
	return s
}

func refuse(format string, args ...any) *fwk.Status {
	return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, fmt.Sprintf(format, args...))
}

// PreFilter chooses a member's node. Score could not: it sees only a sample of the nodes, and adds up what must be
// compared in strict order.
func (pl *plugin) PreFilter(
	ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo,
) (*fwk.PreFilterResult, *fwk.Status) {
	candidate, err := pl.cluster.Candidate(ctx, cycle, pod)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	// A pod that has a node is here to be resized in place.
	if candidate.Probe || pod.Spec.NodeName != "" {
		return nil, fwk.NewStatus(fwk.Skip)
	}
	if pod.Spec.SchedulingGroup != nil && !pl.nativeGangs {
		pl.warn(pod, reasonNoGang, "spec.schedulingGroup is ignored, because this scheduler runs without the "+
			"GenericWorkload feature gate; use start in a PlacementPolicy instead")
	}
	var view *state.View
	if candidate.IsMember() {
		view = pl.view(ctx, candidate)
	}
	if status := pl.checkInput(candidate, view); status != nil {
		return nil, status
	}
	if view == nil {
		return nil, fwk.NewStatus(fwk.Skip)
	}

	look := &planner.Cycle{
		Cluster: pl.cluster, Candidate: candidate, View: view,
		Problem: problem.New(view.Database, pl.cluster.Policy(view.Database, pod), view.Fleet, pl.cluster),
		Prober:  pl.profile.Begin(candidate, view.Fleet, nodes),
		Alone:   pl.nativeGangs && pod.Spec.SchedulingGroup != nil,
	}
	s := &preFilterState{look.Decide(ctx), look.Problem}
	cycle.Write(stateKey, s)
	candidate.Gated = s.Gated
	if err := look.Prober.Err(); err != nil && !s.Fits {
		return nil, fwk.AsStatus(err)
	}
	if s.Unplanned {
		pl.warn(pod, reasonUnplanned, "Berth could not tell within its search limit whether group "+view.Key.Name+
			" can start, and places it member by member; members of fewer different sizes are easier to plan")
	}
	return pl.narrow(s)
}

// view derives the member's database. For a member that is still to be planned, it first reads what may have been
// applied together with it.
func (pl *plugin) view(ctx context.Context, candidate *state.Candidate) *state.View {
	view := pl.cluster.View(candidate)
	if _, seated := view.Planned[candidate.Member]; seated || view.Subject.Pin.Pinned() {
		return view
	}
	if pl.cluster.Freshen(ctx, candidate.Pod, view.Database) {
		view = pl.cluster.View(candidate)
		for _, p := range pl.cluster.Policies(view.Key.Namespace) {
			if p.Err != nil {
				pl.warn(candidate.Pod, reasonMalformed, p.Err.Error())
			}
		}
	}
	if err := pl.cluster.SizeUnreadable(view.Database); err != nil {
		pl.warn(candidate.Pod, reasonNoSize, fmt.Sprintf("Group %s is placed by the %d members known so far, because "+
			"its size cannot be read: %v. Let Berth list and watch %s, or annotate the pods with berth.dev/members",
			view.Key.Name, len(view.Members), err, view.Recogniser.Resource.GroupResource()))
	}
	return view
}

// checkInput refuses a pod that cannot be placed safely on what is known. A wrong placement would be permanent, but a
// member with data is never kept from it. view is nil for a pod that is no member.
func (pl *plugin) checkInput(candidate *state.Candidate, view *state.View) *fwk.Status {
	err := group.Validate(candidate.Pod)
	if err == nil && view != nil {
		err = view.Err
	}
	if err != nil {
		pl.warn(candidate.Pod, reasonMalformed, err.Error())
	}
	switch {
	case view != nil && view.Subject.Pin.Pinned():
		return nil
	case err != nil:
		return refuse("%v", err)
	case view == nil:
		return nil
	case view.MissingSet != "":
		return refuse("StatefulSet %s is deleted or not visible yet, so the size of the group is unknown", view.MissingSet)
	case view.Withdrawing:
		return planner.Withdrawing(view)
	}
	for _, m := range view.Members {
		if m.Pin.Unseen != "" && !m.Lost {
			return refuse("the volume of claim %s is not visible yet, so the place of member %s is unknown", m.Pin.Unseen, m.Name)
		}
	}
	return nil
}

func (pl *plugin) narrow(s *preFilterState) (*fwk.PreFilterResult, *fwk.Status) {
	switch pin := s.layout.Database.Subject.Pin; {
	case s.Refusal != nil:
		return nil, s.Refusal
	case pin.Pinned() && pin.Nodes.Len() == 0:
		return nil, refuse("%s", unreachable(pin))
	case s.Nodes == nil:
		return nil, nil
	}
	names := make(sets.Set[string], s.Nodes.Len())
	for node := range s.Nodes.All() {
		names.Insert(s.layout.Fleet.Node(node).Name)
	}
	return &fwk.PreFilterResult{NodeNames: names}, nil
}

func (pl *plugin) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// Filter applies the survival rule. It does not rely on PreFilter's narrowing, which a nominated node bypasses.
func (pl *plugin) Filter(_ context.Context, cycle fwk.CycleState, _ *v1.Pod, info fwk.NodeInfo) *fwk.Status {
	s := stateOf(cycle)
	if s == nil {
		return fwk.AsStatus(fmt.Errorf("%s is enabled for Filter but not for PreFilter", Name))
	}
	switch node, known := s.layout.Fleet.Index(info.Node().Name); {
	case !known || !s.Ranking.Nodes().Has(node):
		return refuse("node(s) were out of reach of the member's volumes or storage classes")
	case !s.Ranking.Allows(node):
		return refuse("%s", s.layout.Reason(s.Ranking.Why(node)))
	case s.Nodes != nil && !s.Nodes.Has(node):
		return refuse("node(s) were not the member's planned place")
	}
	return nil
}
