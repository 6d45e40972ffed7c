package advice

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/refusal"
)

// newNodes returns the steps that add a node for each of the stops that need one, and lift what would refuse that too. It
// reports false if no new node can serve one of them.
func (a *Advisor) newNodes(s search, stops []stop, needsOne func(stop) bool) (steps []refusal.Step, possible bool) {
	for i, stop := range stops {
		if !needsOne(stop) {
			continue
		}
		obstacles := slices.Concat(stop.Obstacles, stop.around)
		wide := refusal.Place{Obstacles: slices.DeleteFunc(obstacles, func(o refusal.Obstacle) bool { return !o.Wide })}
		lifts := refusal.Fix{Steps: lifting(wide.Obstacles, false)}
		tiedToNodes := (s.atData && !a.newNodeReachesData()) || a.State.Ledger.TiedToSource(a.claims)
		if wide.Hopeless() || tiedToNodes || lifts.Has(refusal.CopyVolume) {
			return nil, false
		}
		steps = append(steps, a.newNode(s, stop, i == len(stops)-1))
		steps = append(steps, lifts.Steps...)
		if needsCompany(a.Pod, stop.Node == "") {
			steps = append(steps, refusal.Step{Action: refusal.Relax, Field: refusal.FieldPodAffinity})
		}
	}
	return steps, true
}

// newNode says where one node is to be added, and what it must have. Only the last of a layout has a choice of domains,
// because the caps of the later members rest on where the earlier ones are.
func (a *Advisor) newNode(s search, at stop, isLast bool) refusal.Step {
	step := refusal.Step{Action: refusal.AddRoom, Count: 1, Sizes: at.sizes}
	if at.node == noNode && at.ranking != nil && !s.atData && a.decision.Problem.Policy.Survive != "" {
		step.Action = refusal.AddDomain
		step.Field = a.decision.Problem.Policy.Survive
		return step
	}
	if at.Node != "" {
		step.Sizes = sizesOf(at.Place)
	}
	if s.atData {
		step.Labels = a.dataLabels()
	}
	for _, o := range at.Obstacles {
		step.Labels = withLabels(step.Labels, o.Labels)
	}
	if at.node == noNode {
		return step
	}

	tree := a.tree()
	// The labels that the node lacks may say where it is not.
	elsewhere := slices.ContainsFunc(step.Labels, func(label refusal.Label) bool { return slices.Contains(tree.Levels, label.Key) })
	if elsewhere {
		return step
	}
	domains := a.domainsFor(s, at, isLast)
	named := slices.DeleteFunc(slices.Clone(domains), isAssumed)
	if len(domains) > 0 && len(named) == 0 {
		step.Action = refusal.AddDomain
		step.Field = v1.LabelTopologyZone
		return step
	}
	step.Domains = describe(tree, named)
	return step
}

func sizesOf(place refusal.Place) map[v1.ResourceName]int64 {
	sizes := map[v1.ResourceName]int64{}
	for _, o := range place.Obstacles {
		maps.Copy(sizes, o.Sizes)
	}
	return sizes
}

// withLabels adds the labels whose keys are new.
func withLabels(labels, more []refusal.Label) []refusal.Label {
	for _, label := range more {
		if !slices.ContainsFunc(labels, func(known refusal.Label) bool { return known.Key == label.Key }) {
			labels = append(labels, label)
		}
	}
	return labels
}
