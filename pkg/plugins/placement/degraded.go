package placement

import (
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/scheduler/events"
	"berth.dev/berth/internal/scheduler/planner"
)

// degradation says what is wrong with the node that a member has been bound to, and why it got that one. It may be empty.
func degradation(decision *planner.Decision, nodeName string) string {
	p := decision.Problem
	node, known := p.Fleet.Index(nodeName)
	if !known {
		return ""
	}
	warning := decision.Warning(node)
	wasUncapped := p.Policy.Preferred || decision.Yields
	if warning == "" && wasUncapped && !p.Database.Subject.Returns() {
		warning = p.Excess(node)
	}
	if !decision.Yields {
		return warning
	}
	why := "Berth did not wait for a better node, because " + problem.HoldsUp(decision.HeldUp)
	if warning == "" {
		return why
	}
	return why + ". " + warning
}

// warnOfHeldUp tells a member that has found no node what else waits with it. decision may be nil.
func (pl *plugin) warnOfHeldUp(pod *v1.Pod, decision *planner.Decision) {
	if decision == nil || len(decision.HeldUp) == 0 {
		return
	}
	message := problem.HoldsUp(decision.HeldUp)
	p := decision.Problem
	// One with data waits for that, which no policy can change.
	if p.Policy.Survive != "" && !p.Policy.Preferred && !p.Database.Subject.Returns() {
		message += ", and Berth keeps to the policy's survive all the same; a PlacementPolicy with enforcement: Preferred overrides that"
	}
	pl.warnOnce(string(pod.UID)+"/"+message, pod, events.HoldsUpMembers, message)
}
