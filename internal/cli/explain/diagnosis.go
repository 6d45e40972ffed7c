package explain

import (
	"context"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/simulate"
)

// Diagnosis is why a pod has no node, and what would give it one.
type Diagnosis struct {
	// Reason is Why for programs. It is empty unless the scheduler would refuse the pod.
	Reason  refusal.Reason `json:"reason,omitempty"`
	Why     string         `json:"why,omitempty"`
	Domains []Domain       `json:"domains,omitempty"`
	// Fix lists alternatives, the smallest first.
	Fix []string `json:"fix,omitempty"`
	// Fixes are the same as data. They are absent where the remedy is to wait, or to correct what Why names.
	Fixes []refusal.Fix `json:"-"`
}

// Diagnose explains a simulation's latest attempt. For one that found a node, it gives only the domains.
func Diagnose(ctx context.Context, sim *simulate.Simulation, a *simulate.Attempt) Diagnosis {
	ctx = simulate.Quiet(ctx)
	var d Diagnosis
	advisor := sim.Advisor(a)
	pin := pinOf(sim, a.Pod)
	_, groupIsRefused := refusal.AsCannotStart(a.Refusal)
	if a.Candidate() != nil && (a.Refusal == nil || groupIsRefused) {
		d.Domains = surveyor{attempt: a, advisor: advisor}.survey(ctx, pin.Pinned())
	}
	if a.Node == "" {
		d.setRefused(a, advisor.Advise(ctx), pin)
	}
	if len(a.Pod.Spec.SchedulingGates) > 0 {
		d.setGated(a)
	}
	return d
}

// setRefused chooses the refusal to show, and adds the advice.
func (d *Diagnosis) setRefused(a *simulate.Attempt, advice refusal.Advice, pin group.Pin) {
	why := refusalOf(a, advice, pin)
	words := why.Words()
	if cannotStart, groupIsRefused := why.(refusal.CannotStart); groupIsRefused && len(advice.Nearest) > 0 {
		words = cannotStart.Brief() // The domains show the obstacles.
	}
	d.Reason = why.Reason()
	d.Why = words.Fact
	d.Fix = words.Fixes

	if len(advice.Faults) == 0 {
		unshown := refusal.Advice{Nearest: slices.DeleteFunc(slices.Clone(advice.Nearest), d.shows)}
		if unshown.Any() {
			d.Why += "; " + unshown.Words().Fact
		}
	}
	for _, hint := range a.Hints {
		if hint.Reason() == refusal.ReasonQuorumSpared {
			d.Why += "; " + hint.Words().Fact
		}
	}
	if len(advice.Fixes) > 0 {
		d.setFixes(advice.Fixes)
	}
}

// shows reports whether the domains have what a node lacks. They leave out the nodes that are not eligible, and know
// nothing of a second member on a node.
func (d *Diagnosis) shows(place refusal.Place) bool {
	hasFacts := func(line string) bool { return strings.HasSuffix(line, place.Facts()) }
	return slices.ContainsFunc(d.Domains, func(domain Domain) bool {
		return domain.Room == 0 && slices.ContainsFunc(domain.Obstacles, hasFacts)
	})
}

func refusalOf(a *simulate.Attempt, advice refusal.Advice, pin group.Pin) refusal.Refusal {
	switch {
	case len(advice.Faults) > 0:
		return advice
	case a.Refusal != nil:
		return a.Refusal
	case a.Decision != nil && a.Decision.Awaited != nil:
		return a.Decision.Awaited
	case a.Decision != nil && a.Decision.Move != nil:
		return planner.Steered(a.Decision.Move)
	case pin.Pinned() && a.Decision != nil && len(a.Hints) > 0:
		// BerthPlacement's PostFilter runs first, and its first hint for a member with data is about that data.
		return a.Hints[0]
	case pin.Pinned():
		return refusal.NoNodeAtData{Claim: pin.Claim.Name}
	default:
		return noNodeFits(a)
	}
}

func (d *Diagnosis) setFixes(fixes []refusal.Fix) {
	d.Fixes = fixes
	d.Fix = refusal.Wordings(fixes)
}

// setGated puts the gate before whatever else would refuse the pod.
func (d *Diagnosis) setGated(a *simulate.Attempt) {
	gated := schedulingGated(a.Pod)
	behind := d.Why
	d.Reason = gated.Reason()
	d.Why = gated.Words().Fact
	if a.Node == "" {
		d.Why += "; without that, " + behind
	}

	fixes := slices.Clone(d.Fixes)
	if len(fixes) == 0 {
		fixes = []refusal.Fix{{Partial: a.Node == ""}}
	}
	for i := range fixes {
		fixes[i].Steps = slices.Concat([]refusal.Step{{Action: refusal.Ungate}}, fixes[i].Steps)
	}
	d.setFixes(fixes)
}

func schedulingGated(pod *v1.Pod) refusal.SchedulingGated {
	var gated refusal.SchedulingGated
	for _, gate := range pod.Spec.SchedulingGates {
		gated.Gates = append(gated.Gates, gate.Name)
	}
	return gated
}

func noNodeFits(a *simulate.Attempt) refusal.NoNodeFits {
	var why refusal.NoNodeFits
	if a.Decision != nil {
		why.Room = new(a.Decision.Problem.Room(a.Decision.Ranking))
		why.Capped = problem.Capped(a.Decision.Ranking).Len() > 0
	}
	return why
}
