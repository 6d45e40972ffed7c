package advice

import (
	"context"
	"reflect"
	"slices"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// adviceFor finds a layout, and the fixes for it. For too many members, or ones that differ, it has only the nearest node.
func (a *Advisor) adviceFor(ctx context.Context, s search) refusal.Advice {
	if s.wanted > 1 && !a.spreadOver(&s, nil) {
		s.wanted = 1
		return refusal.Advice{Nearest: obstructed(a.layout(ctx, s))}
	}
	stops := a.layout(ctx, s)
	if !slices.ContainsFunc(stops, func(s stop) bool { return !s.ready() }) {
		return refusal.Advice{} // What refused the pod is no filter, or has passed.
	}

	onNodes := a.fixOnNodes(s, stops, false)
	withNewNodes := a.fixWithNewNodes(s, stops)
	fixes := []refusal.Fix{onNodes, withNewNodes}
	if onNodes.Has(refusal.Relax, refusal.RelaxOther, refusal.AskForLess, refusal.DropLabel, refusal.RaisePriority) {
		// A node costs less than a change to what the pods ask for.
		slices.Reverse(fixes)
	}
	// A taint that leaves a node eligible is one that passes, and is not to be tolerated.
	if s.atData && stops[0].Node != "" && !a.selected().Has(stops[0].node) {
		fixes = append(fixes, a.fixOnNodes(s, stops, true))
	}
	fixes = append(fixes, a.fixByPriority(s, stops), a.fixByPolicy(ctx, s, stops))
	return refusal.Advice{Nearest: obstructed(stops), Fixes: fixes}
}

// spreadOver gives a search the caps for its members. nodes, if set, take the place of their eligible ones. It reports
// false if the layout would be too long, or if the pod is no guide to the others.
func (a *Advisor) spreadOver(s *search, nodes *topology.NodeSet) bool {
	p := a.decision.Problem
	s.members = a.unsettled(p.Size(p.Group()))
	if s.wanted > len(s.members) {
		s.members = a.unsettled(len(p.Members))
	}
	size := promises.SizeOf(a.Pod)
	differs := func(i int) bool {
		return p.Models[i].Pod == nil || !reflect.DeepEqual(promises.SizeOf(p.Models[i].Pod), size)
	}
	if s.wanted > min(mostStops, len(s.members)) || slices.ContainsFunc(s.members[:s.wanted], differs) {
		return false
	}

	spread := p.Survival
	if nodes != nil {
		spread.Members = slices.Clone(spread.Members)
		for _, i := range a.unsettled(len(p.Members)) {
			spread.Members[i].Nodes = nodes
		}
	}
	s.rule = survival.New(spread)
	return true
}

// adviseOfIneligible is for a pod that asks for nodes that the cluster does not have. It finds nodes for all the members
// still to come, and not only for the needed ones: those alone would then be eligible, and the rest would double up on them.
func (a *Advisor) adviseOfIneligible(ctx context.Context, needed int) refusal.Advice {
	s := search{nodes: a.existing(), wanted: 1}
	complete := true
	if a.decision != nil {
		p := a.decision.Problem
		s.wanted = max(needed, len(a.unsettled(p.Size(p.Group()))))
		complete = a.spreadOver(&s, s.nodes)
	}
	if !complete {
		s.wanted = 1
	}
	stops := a.layout(ctx, s)
	advice := refusal.Advice{Nearest: obstructed(stops[:1])}
	if !complete {
		advice.Fixes = []refusal.Fix{{Steps: []refusal.Step{{Action: refusal.AddRoomForGroup, Count: needed}}}}
		return advice
	}
	if !slices.ContainsFunc(stops, isStuck) {
		advice.Fixes = []refusal.Fix{a.fixOnNodes(s, stops, true), a.fixOnNodes(s, stops, false)}
	}
	advice.Fixes = append(advice.Fixes, a.fixWithNewNodes(s, stops))
	return advice
}

// withWaysToStart adds what else would start a new group: room in general, if no layout was found, and needing fewer members.
func (a *Advisor) withWaysToStart(ctx context.Context, fixes []refusal.Fix, s search, why refusal.CannotStart) []refusal.Fix {
	if len(fixes) == 0 {
		fixes = append(fixes, refusal.Fix{Steps: []refusal.Step{{Action: refusal.AddRoomForGroup, Count: s.wanted - why.Fit}}})
	}
	s.wanted = 1
	if why.Fit > 0 && a.layout(ctx, s)[0].ready() {
		fixes = append(fixes, refusal.Fix{Steps: []refusal.Step{why.StartWithFewer(a.decision.Problem.Policy.Name)}})
	}
	return fixes
}

// obstructed returns the places that have obstacles, with the last word on a node that several members share.
func obstructed(stops []stop) []refusal.Place {
	var places []refusal.Place
	for i, s := range stops {
		superseded := slices.ContainsFunc(stops[i+1:], func(later stop) bool { return later.Node == s.Node })
		if len(s.Obstacles) > 0 && !superseded {
			places = append(places, s.Place)
		}
	}
	return places
}

// isStuck reports whether only a new node can serve a member.
func isStuck(s stop) bool { return s.Node == "" || s.Hopeless() }

// fixOnNodes lifts the obstacles of each node, by a change to the pod where byPod asks for that. It adds a node where they
// cannot be lifted. Like the other fixes, it has no steps if it would not be enough.
func (a *Advisor) fixOnNodes(s search, stops []stop, byPod bool) refusal.Fix {
	addsNodes := slices.ContainsFunc(stops, isStuck)
	if addsNodes && slices.ContainsFunc(stops, func(s stop) bool { return s.shared }) {
		return refusal.Fix{} // With more nodes, the caps may let no two members share one.
	}
	var steps []refusal.Step
	for _, place := range obstructed(stops) {
		if !place.Hopeless() {
			steps = append(steps, lifting(place.Obstacles, byPod)...)
		}
	}
	added, possible := a.newNodes(s, stops, isStuck)
	if !possible {
		return refusal.Fix{}
	}
	return refusal.Fix{Steps: merged(append(steps, added...))}
}

func lifting(obstacles []refusal.Obstacle, byPod bool) []refusal.Step {
	var steps []refusal.Step
	for _, o := range obstacles {
		if byPod && o.Instead != nil {
			steps = append(steps, o.Instead...)
		} else {
			steps = append(steps, o.Steps...)
		}
	}
	return steps
}

// fixWithNewNodes adds a node for each member that has none to itself.
func (a *Advisor) fixWithNewNodes(s search, stops []stop) refusal.Fix {
	steps, possible := a.newNodes(s, stops, func(s stop) bool { return !s.ready() || s.shared })
	if !possible {
		return refusal.Fix{}
	}
	return refusal.Fix{Steps: merged(steps)}
}

// fixByPriority is for a pod that is kept from its data, or by a seat. Any other has better ways than to evict its neighbours.
func (a *Advisor) fixByPriority(s search, stops []stop) refusal.Fix {
	bySeat := false
	for _, stop := range stops {
		if stop.Node == "" || stop.shared || slices.ContainsFunc(stop.Obstacles, func(o refusal.Obstacle) bool { return !o.Crowding }) {
			return refusal.Fix{}
		}
		info := a.info(stop.node)
		if !stop.ready() && !a.outranking(info) {
			return refusal.Fix{}
		}
		bySeat = bySeat || len(a.alone.seatsOn(info)) > 0
	}
	if !s.atData && !bySeat {
		return refusal.Fix{}
	}
	return refusal.Fix{Steps: []refusal.Step{{Action: refusal.RaisePriority}}}
}

// fixByPolicy lifts the caps for a member that they send only to nodes that are down or are yet to come, or to none. While a
// domain is merely full, that would trade a lasting layout for a little room.
func (a *Advisor) fixByPolicy(ctx context.Context, s search, stops []stop) refusal.Fix {
	if s.ranking == nil {
		return refusal.Fix{}
	}
	policy := a.decision.Problem.Policy
	if _, keepsCaps := a.decision.Awaited.(refusal.KeepsCaps); keepsCaps {
		// The planner has found the node that it takes when its wait is over.
		return refusal.Fix{Steps: []refusal.Step{refusal.ReturnAtOnce(policy.Name)}}
	}
	lacksNodes := a.decision.Awaited != nil || slices.ContainsFunc(stops, func(s stop) bool { return s.outage })
	if policy.Preferred || !lacksNodes {
		return refusal.Fix{}
	}
	uncapped := search{nodes: s.nodes, wanted: s.wanted, atData: s.atData}
	stops = a.layout(ctx, uncapped)
	isNoBetter := func(s stop) bool { return isStuck(s) || !inService(a.info(s.node)) }
	if slices.ContainsFunc(stops, isNoBetter) {
		return refusal.Fix{}
	}
	return refusal.Fix{Steps: append([]refusal.Step{refusal.Prefer}, a.fixOnNodes(uncapped, stops, false).Steps...)}
}

// withForce follows each fix that fences a node with one that deletes the pod by force.
func withForce(fixes []refusal.Fix) []refusal.Fix {
	var all []refusal.Fix
	for _, fix := range fixes {
		all = append(all, fix)
		if fix.Has(refusal.Fence) {
			all = append(all, fix.Forced())
		}
	}
	return all
}

// distinct drops the fixes that have no steps, or that say what an earlier one does.
func distinct(fixes []refusal.Fix) []refusal.Fix {
	var kept []refusal.Fix
	for _, fix := range fixes {
		repeats := slices.ContainsFunc(kept, func(other refusal.Fix) bool { return other.String() == fix.String() })
		if len(fix.Steps) > 0 && !repeats {
			kept = append(kept, fix)
		}
	}
	return kept
}

// merged makes one step of those that differ only in how many, how much or which claims.
func merged(steps []refusal.Step) []refusal.Step {
	essence := func(step refusal.Step) refusal.Step {
		step.Count = 0
		step.Claims = nil
		if step.Action == refusal.AskForLess {
			step.Amount = 0
		}
		return step
	}
	var kept []refusal.Step
	for _, step := range steps {
		i := slices.IndexFunc(kept, func(other refusal.Step) bool { return reflect.DeepEqual(essence(other), essence(step)) })
		if i < 0 {
			kept = append(kept, step)
			continue
		}
		kept[i].Count += step.Count
		kept[i].Amount = min(kept[i].Amount, step.Amount)
		kept[i].Claims = slices.Compact(slices.Sorted(slices.Values(slices.Concat(kept[i].Claims, step.Claims))))
	}
	return kept
}
