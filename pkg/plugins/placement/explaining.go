package placement

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/advice"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/events"
	"berth.dev/berth/internal/scheduler/metrics"
	"berth.dev/berth/internal/scheduler/planner"
)

// PostFilter adds numbers and a remedy to the event of a pod that fits nowhere. It also decides whether preemption,
// which comes after it, may try: the code Unschedulable lets it, and UnschedulableAndUnresolvable does not.
func (pl *plugin) PostFilter(
	ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader,
) (*fwk.PostFilterResult, *fwk.Status) {
	candidate := cycle.In(cycleState)
	decision := planner.DecisionIn(cycleState)
	metrics.Refusals.WithLabelValues(metricLabel(pod, candidate, decision)).Inc()
	pl.warnOfHeldUp(pod, decision)
	clearNomination := framework.NewPostFilterResultWithNominatedNode("")

	if isHeldForAMove(candidate) {
		return clearNomination, fwk.NewStatus(fwk.UnschedulableAndUnresolvable)
	}
	if decision == nil || decision.Refusal != nil {
		// It was refused before any node was looked at, and its siblings must not wait for it.
		pl.state.Promises.Refused(pod)
		if decision != nil && decision.Code == fwk.UnschedulableAndUnresolvable {
			return clearNomination, hint(candidate, fwk.UnschedulableAndUnresolvable, pl.advise(ctx, cycleState, pod))
		}
		return nil, hint(candidate, fwk.Unschedulable, pl.advise(ctx, cycleState, pod))
	}
	if decision.Fits {
		pl.state.Promises.Failed(candidate.Subject)
		return clearNomination, candidate.Hint(fwk.UnschedulableAndUnresolvable, refusal.ChoiceOutdated{})
	}
	subject := decision.Problem.Database.Subject
	if unreachable(subject.Pin) != nil {
		return clearNomination, hint(candidate, fwk.UnschedulableAndUnresolvable, pl.advise(ctx, cycleState, pod))
	}

	if decision.Awaited != nil {
		return nil, hint(candidate, fwk.Unschedulable, slices.Insert(pl.advise(ctx, cycleState, pod), 0, decision.Awaited))
	}
	var hints []refusal.Refusal
	if decision.Move != nil {
		hints = append(hints, planner.Steered(decision.Move))
	} else if subject.Pin.Pinned() {
		pl.warnOfOwnRules(pod, decision.Problem, statuses)
		hints = append(hints, pl.keptFromData(subject.Pin, statuses))
	}
	if caps := capsInTheWay(decision, statuses); len(caps) > 0 {
		hints = append(hints, refusal.Caps{Caps: caps})
	}
	remedy := pl.advise(ctx, cycleState, pod)
	if remedy == nil && decision.Nodes == nil {
		remedy = append(remedy, refusal.NeedsRoom{Member: subject.Name, Room: decision.Problem.Room(decision.Ranking)})
	}
	return nil, hint(candidate, fwk.Unschedulable, append(hints, remedy...))
}

// advise returns what would place the pod, as one hint or none.
func (pl *plugin) advise(ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod) []refusal.Refusal {
	found := advice.New(advice.Cycle{Handle: pl.handle, State: pl.state, CycleState: cycleState, Pod: pod}).Advise(ctx)
	if candidate := cycle.In(cycleState); candidate != nil && candidate.Refusal() != nil {
		// The event begins with that refusal.
		said := candidate.Refusal().Words().Fact
		found.Faults = slices.DeleteFunc(found.Faults, func(fault refusal.Refusal) bool { return fault.Words().Fact == said })
	}
	if !found.Any() {
		return nil
	}
	return []refusal.Refusal{found}
}

// hint is Candidate.Hint for a candidate that is nil if a stock PreFilter refused the pod before any of Berth's ran.
func hint(candidate *cycle.Candidate, code fwk.Code, hints []refusal.Refusal) *fwk.Status {
	if candidate != nil {
		return candidate.Hint(code, hints...)
	}
	status := fwk.NewStatus(code)
	for _, why := range hints {
		status.AppendReason(why.Words().Message)
	}
	return status
}

// capsInTheWay describes the nodes that passed the stock filters, and that only the survival rule refused.
func capsInTheWay(decision *planner.Decision, statuses fwk.NodeToStatusReader) []refusal.Cap {
	refusedHere := problem.Capped(decision.Ranking).Where(func(node int) bool {
		return statuses.Get(decision.Problem.Fleet.Node(node).Name).Plugin() == Name
	})
	return decision.Problem.Caps(decision.Ranking, refusedHere.All())
}

// metricLabel returns the label under which a refusal is counted. candidate and decision may be nil.
func metricLabel(pod *v1.Pod, candidate *cycle.Candidate, decision *planner.Decision) string {
	switch {
	case candidate == nil:
		return metrics.RefusedOther
	case candidate.Storage.Pinned:
		return metrics.RefusedPinned
	case group.Validate(pod) != nil:
		return metrics.RefusedInput
	case decision != nil && decision.CannotStart():
		return metrics.RefusedStart
	case candidate.Shortfall() != nil:
		return metrics.RefusedStorage
	case candidate.Seat() != nil:
		return metrics.RefusedSeat
	case decision != nil && problem.Capped(decision.Ranking).Len() > 0:
		return metrics.RefusedSurvival
	default:
		return metrics.RefusedOther
	}
}

// unreachable returns why no node reaches a member's data, or nil if one does or the member has none.
func unreachable(pin group.Pin) refusal.Refusal {
	switch {
	case !pin.Pinned() || pin.Nodes.Len() > 0:
		return nil
	case pin.Gone != "" && pin.Claim.Spec.VolumeName == "":
		return refusal.ClaimUnusable{Fault: refusal.SelectedNodeGone, Claim: pin.Claim.Name, Node: pin.Gone}
	case pin.Gone != "":
		return refusal.DataNodeGone{Claim: pin.Claim.Name, Node: pin.Gone}
	default:
		return refusal.DataUnreachable{Claim: pin.Claim.Name}
	}
}

// keptFromData says why the nodes that reach a member's data do not take it.
func (pl *plugin) keptFromData(pin group.Pin, statuses fwk.NodeToStatusReader) refusal.Refusal {
	if pin.Node == "" {
		return refusal.DataNodesRefuse{Claim: pin.Claim.Name, Nodes: pin.Nodes.Len()}
	}
	node := pl.state.Objects.Node(pin.Node)
	by := cycle.FilterRefusal(node, statuses.Get(pin.Node))
	if node != nil && node.Spec.Unschedulable {
		by.Rule = refusal.RuleCordon // Whatever else is in the way may be gone when the work on the node is done.
	}
	return refusal.DataNodeRefuses{Claim: pin.Claim.Name, Node: pin.Node, By: by, Unbound: pin.Claim.Spec.VolumeName == ""}
}

// warnOfOwnRules tells a member if its own spread or anti-affinity is what keeps it from its data.
func (pl *plugin) warnOfOwnRules(pod *v1.Pod, p *problem.Problem, statuses fwk.NodeToStatusReader) {
	pin := p.Database.Subject.Pin
	why := refusal.OwnRules{Claim: pin.Claim.Name}
	for node := range pin.Nodes.All() {
		field := ownRule(pod, statuses.Get(p.Fleet.Node(node).Name).Plugin())
		if field != "" && !slices.Contains(why.Fields, field) {
			why.Fields = append(why.Fields, field)
		}
	}
	if len(why.Fields) > 0 {
		pl.warn(pod, events.KeptFromData, why.Words().Message)
	}
}

// ownRule names the field of a pod that a stock plugin has enforced, or returns "".
func ownRule(pod *v1.Pod, plugin string) string {
	switch {
	case plugin == names.PodTopologySpread:
		return "topologySpreadConstraints"
	case plugin == names.InterPodAffinity && len(fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity)) > 0:
		return "required podAntiAffinity"
	default:
		return ""
	}
}
