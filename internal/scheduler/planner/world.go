package planner

import (
	"context"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/planner/search"
	"berth.dev/berth/internal/scheduler/state/promises"
	"berth.dev/berth/internal/scheduler/turns"
)

// world lets the search see the survival rule and the profile's filters.
//
// A member has two numbers here. Its position is its place in members, and is all that the search knows. Its index is
// the value there, which names it in the problem.
type world struct {
	ctx     context.Context //nolint:containedctx // It lives for one cycle, and the search knows no contexts.
	planner *Planner
	members []int
	// evict lets members take nodes that preemption could clear.
	evict bool
	// subjectRequired rules out the plans that do without the subject.
	subjectRequired bool
	// gaveWay is true once the search has been broken off for other pods. No member fits from then on, so that it ends, and
	// its result means nothing. mustFinish rules that out.
	gaveWay, mustFinish bool

	// shapes are keyed by index, and probes by shape.
	shapes map[int]int
	probes map[int]*probe.Probe

	// offered is the choice that Nodes has just yielded, for Place to take.
	offered probe.Choice
	// placed is the plan being tried, and best the best one so far.
	placed, best []placement
	// obstacle describes the first member that found no node.
	obstacle *obstacle
}

var _ search.World = (*world)(nil)

// placement is one member's part of a plan, with its index.
type placement struct {
	promises.Assignment
	index int
}

// obstacle is what a member that fits nowhere has met.
type obstacle struct {
	member    *group.Member
	ranking   *survival.Ranking
	tally     refusal.Tally
	shortfall *refusal.Storage
}

func (p *Planner) newWorld(ctx context.Context, members []int) *world {
	for _, i := range members {
		if pod := p.problem.Members[i].Pod; pod != nil {
			p.Prober.Unnominate(pod)
		}
	}
	return &world{ctx: ctx, planner: p, members: members, shapes: p.shapesOf(members), probes: map[int]*probe.Probe{}}
}

// givesWay reports whether the search must end for the sake of other pods.
func (w *world) givesWay() bool {
	if !w.gaveWay && !w.mustFinish {
		w.gaveWay = turns.MustGiveWay(w.ctx)
	}
	return w.gaveWay
}

// advances reports whether the best plan has a pod that can be scheduled now. Berth never waits for one that does not exist.
func (w *world) advances() bool {
	return slices.ContainsFunc(w.best, func(a placement) bool {
		return a.Member == w.planner.View.Subject || w.planner.State.Promises.Arrived(a.Member)
	})
}

// probeFor returns the probe of a member's shape, set to that member's claims.
func (w *world) probeFor(index int) *probe.Probe {
	p := w.planner
	if index == p.problem.Subject && p.subject != nil {
		return p.subject
	}
	shape := w.shapes[index]
	model := p.problem.Models[index]
	if w.probes[shape] == nil {
		w.probes[shape] = p.Prober.Sibling(w.ctx, model)
	}
	w.probes[shape].Storage().Claims = model.Claims
	return w.probes[shape]
}

// Nodes implements search.World.
func (w *world) Nodes(position int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if w.givesWay() {
			return
		}
		p := w.planner
		index := w.members[position]
		query := p.query(index, p.rule.Rank(index))
		query.Evict = w.evict
		query.Tally = refusal.Tally{}
		p.Candidate.ForgetShortfall()

		foundAny := false
		for choice := range w.probeFor(index).Choices(w.ctx, query) {
			foundAny = true
			w.offered = choice
			if !yield(choice.Node) || w.gaveWay {
				return
			}
			w.probeFor(index) // A member of the same shape has used the probe meanwhile.
		}

		if !foundAny && w.obstacle == nil {
			w.obstacle = &obstacle{
				member:    p.problem.Members[index],
				ranking:   query.Ranking,
				tally:     query.Tally,
				shortfall: p.Candidate.Shortfall(),
			}
			p.Candidate.ForgetShortfall() // It is this member's, and must not be told again as the subject's.
		}
	}
}

// Place implements search.World.
func (w *world) Place(position, node int) {
	p := w.planner
	index := w.members[position]
	pod := p.problem.Models[index].Pod
	nodeName := p.View.Fleet.Node(node).Name
	disk := w.probeFor(index).Place(w.ctx, pod, w.offered)

	assignment := promises.Assignment{
		Member: p.problem.Members[index],
		Pod:    pod,
		Claims: p.problem.Models[index].Claims,
		Node:   nodeName,
		Evicts: w.victimsOn(nodeName, w.offered.Victims),
		Disk:   disk,
	}
	w.placed = append(w.placed, placement{Assignment: assignment, index: index})
	p.rule.Place(index, node)
}

// victimsOn returns the pods that must go before a member can have a node, or nil. Those of earlier members on the same
// node are among them: the room that they leave over is not free either until they are gone.
func (w *world) victimsOn(node string, own []fwk.PodInfo) sets.Set[types.UID] {
	victims := sets.New[types.UID]()
	for _, victim := range own {
		victims.Insert(victim.GetPod().UID)
	}
	for _, earlier := range w.placed {
		if earlier.Node == node && earlier.Evicts != nil {
			victims = victims.Union(earlier.Evicts)
		}
	}
	if victims.Len() == 0 {
		return nil
	}
	return victims
}

// Remove implements search.World.
func (w *world) Remove(position int) {
	w.planner.rule.Remove(w.members[position])
	w.planner.Prober.Undo(w.ctx)
	w.placed = w.placed[:len(w.placed)-1]
}

// Keep implements search.World.
func (w *world) Keep() { w.best = slices.Clone(w.placed) }

// Work implements search.World.
func (w *world) Work() int { return w.planner.Prober.Work() }

// Bound implements search.World. It is the lesser of two bounds: that of the caps, if a node which can take one member of
// a shape could take any number, and that of the nodes' room, if there were no caps.
func (w *world) Bound(wanted func(position int) bool) int {
	byShape := map[int]*topology.NodeSet{}
	byMember := map[int]*topology.NodeSet{}
	var pods []*v1.Pod
	for position, index := range w.members {
		if w.givesWay() {
			return 0
		}
		if !wanted(position) {
			continue
		}
		shape := w.shapes[index]
		if _, known := byShape[shape]; !known {
			byShape[shape] = w.nodesThatFit(index)
		}
		byMember[index] = byShape[shape]
		pods = append(pods, w.planner.problem.Models[index].Pod)
	}

	usable := sets.New[int]()
	for _, nodes := range byShape {
		usable.Insert(slices.Collect(nodes.All())...)
	}
	byRoom := w.planner.Prober.MostThatFit(pods, topology.SetOf(sets.List(usable)...), w.evict)
	return min(w.planner.rule.MostPlaceable(byMember), byRoom)
}

// nodesThatFit returns the eligible nodes that could take a member, leaving the caps aside.
func (w *world) nodesThatFit(index int) *topology.NodeSet {
	memberProbe := w.probeFor(index)
	return w.planner.problem.Survival.Members[index].Nodes.Where(func(node int) bool {
		status := memberProbe.Filter(w.ctx, node)
		if status.IsSuccess() {
			return true
		}
		mayBeCleared := w.evict && status.Code() == fwk.Unschedulable
		return mayBeCleared && len(memberProbe.Victims(w.ctx, node)) > 0
	})
}
