package explain

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/simulate"
)

// explainDeadNode amends the answer for a pod that is to go, on a node whose kubelet cannot confirm that it has. The
// diagnosis so far is that of its replacement, which comes only once the node is back or the pod is removed without it.
func (e *Explanation) explainDeadNode(sim *simulate.Simulation, attempt *simulate.Attempt, pod *v1.Pod) {
	node := sim.Cluster.Node(e.Node)
	deletesPod := func(step refusal.Step) bool { return step.Action == refusal.DeletePod && step.Pod == pod.Name }
	mustGo := slices.ContainsFunc(e.Fixes, func(fix refusal.Fix) bool { return slices.ContainsFunc(fix.Steps, deletesPod) })
	if node == nil || topology.Ready(node) || (pod.DeletionTimestamp == nil && !mustGo) {
		return
	}

	stuck := refusal.StuckOnDeadNode{Node: e.Node}
	if attempt.Node == "" {
		e.Why = stuck.Words().Fact + "; " + e.Why
	} else {
		e.Why = stuck.Words().Fact
		e.Fixes = []refusal.Fix{{}}
	}
	// Whether its data is lost is not known while the node is only down.
	e.Move = ""

	fence := refusal.Fix{Steps: []refusal.Step{{Action: refusal.Fence, Node: e.Node, Pod: pod.Name}}}
	repairs := func(step refusal.Step) bool { return step.Action == refusal.Repair && step.Node == e.Node }
	var fixes []refusal.Fix
	for _, fix := range e.Fixes {
		if slices.ContainsFunc(fix.Steps, repairs) {
			fixes = append(fixes, fix)
			continue
		}
		fix.Steps = slices.Concat(fence.Steps, slices.DeleteFunc(slices.Clone(fix.Steps), deletesPod))
		fixes = append(fixes, fix, fix.Forced())
	}
	if len(fixes) > 0 {
		e.setFixes(fixes)
	}
	if !slices.ContainsFunc(fixes, func(fix refusal.Fix) bool { return fix.Has(refusal.Fence) }) {
		e.Notes = append(e.Notes, "to remove the pod without its node, though its replacement would wait too: "+
			fence.String()+"; or "+fence.Forced().String())
	}
}
