package planner

import (
	"context"
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/planner/search"
)

// plan finds places for as many members as fit, and gives them seats if that is enough for the group to start.
func (p *Planner) plan(ctx context.Context) *Decision {
	// Members that are also in another group may have their places already. promised counts the subject too.
	placed := p.promised() - 1
	need := max(p.start.need-placed, 1)
	if repeated := p.repeat(); repeated != nil {
		return repeated
	}
	members := p.withoutSurplus(p.toBePlanned(), need)
	if len(members) == 1 && p.start.need == 1 {
		return p.takeBest(ctx, p.rank())
	}

	w := p.newWorld(ctx, members)
	result := w.search(need)
	if result.Counted >= need && !w.advances() {
		w.requireSubject()
		result = w.search(need)
	}
	switch {
	case w.gaveWay:
		return p.giveWay()
	case result.Counted >= need:
		return p.commit(ctx, w.best)
	case need == 1:
		return p.takeBest(ctx, p.rank())
	default:
		return p.preemptOrRefuse(ctx, w, need, result)
	}
}

// preemptOrRefuse goes on from a search in which too few members have fitted into the free room.
func (p *Planner) preemptOrRefuse(ctx context.Context, w *world, need int, free search.Result) *Decision {
	// The refusal describes the cluster as it is, so it is taken before the search with preemption.
	cannotStart := p.cannotStart(w.obstacle, free.Counted)
	partial := p.partial(w.best, need)
	holdsForAll := !w.subjectRequired
	if p.State.Evictions.WorthTrying(p.Candidate.Pod) {
		w.evict = true
		w.requireSubject()
		result := w.search(need)
		if result.Counted >= need && !w.gaveWay {
			return p.commit(ctx, w.best)
		}
		cannotStart.TriedPreemption = true
		cannotStart.Spared = p.Prober.Spared()
		holdsForAll = holdsForAll && !w.othersCouldStart(need)
	}
	if w.gaveWay {
		return p.giveWay()
	}

	decision := p.refuse(cannotStart)
	decision.Partial = partial
	if free.Exhausted && free.Bound >= need {
		// A plan may exist. But to start without one could leave volumes to a group that never has its quorum.
		decision.Refusal = refusal.PlanNotFound{Best: cannotStart}
		decision.Unplanned = true
	}
	if holdsForAll {
		p.share(decision.Refusal)
	}
	return decision
}

// partial describes a plan in which fewer members fit than are needed.
func (p *Planner) partial(plan []placement, need int) *Partial {
	partial := &Partial{Placed: map[int]int{}}
	for _, a := range plan {
		partial.Placed[a.index], _ = p.View.Fleet.Index(a.Node) // The plan was made on this fleet.
	}
	var absent []int
	for _, i := range p.toBePlanned() {
		member := p.problem.Members[i]
		_, fits := partial.Placed[i]
		if !fits && !p.hasArrived(member) {
			if p.start.counts(member) {
				absent = append(absent, i)
			}
			continue
		}
		if !fits {
			partial.Lacking = append(partial.Lacking, i)
		}
		if p.start.counts(member) {
			need--
		}
	}
	partial.Lacking = append(partial.Lacking, absent[:min(max(need, 0), len(absent))]...)
	return partial
}

// giveWay ends a cycle whose plan was broken off. Package turns has the pod tried again.
func (p *Planner) giveWay() *Decision { return p.refuse(refusal.Replanning{Group: p.View.Key.Name}) }

// toBePlanned returns the indexes of the members that have neither a node nor data.
func (p *Planner) toBePlanned() []int {
	var members []int
	for i, member := range p.problem.Members {
		if member.Node == "" && !member.Pin.Pinned() && !p.View.LeftOut.Has(member.Name) {
			members = append(members, i)
		}
	}
	return members
}

// commit gives the members of a plan their seats, has those that exist tried at once, and sends the subject to its own.
func (p *Planner) commit(ctx context.Context, plan []placement) *Decision {
	seating := p.seatingOf(plan)
	if seating.inUse != nil && p.start.need > 1 {
		// Without its seats it could lose the room for its quorum to the next group, after its first volume is made.
		return p.refuse(*seating.inUse)
	}
	seats := p.seat(seating, 0)
	maps.Copy(p.View.Planned, seats)

	var siblings []*v1.Pod
	for _, a := range seating.kept {
		if a.Member != p.View.Subject && a.Member.Pod != nil {
			siblings = append(siblings, a.Member.Pod)
		}
	}
	klog.FromContext(ctx).V(2).Info("Planned a group", "pod", klog.KObj(p.Candidate.Pod), "group", p.Candidate.Key,
		"size", p.start.size, "need", p.start.need, "nodes", seating.nodes(), "unseated", seating.unseated)
	p.State.Activate(siblings...)

	seat, planned := seats[p.Candidate.Member]
	if !planned {
		return p.takeBest(ctx, p.rank())
	}
	p.useHold(seat.Hold)
	node, _ := p.View.Fleet.Index(seat.Node) // The plan was made on this fleet.
	if seat.Evicts != nil {
		return p.sendToPreempt(node, p.rank(), seat)
	}
	return p.sendTo(node, p.rank())
}

func (p *Planner) cannotStart(first *obstacle, fit int) refusal.CannotStart {
	why := refusal.CannotStart{
		Group:   p.problem.Database.GroupName(p.problem.Group()),
		Size:    p.start.size,
		Need:    p.start.need,
		Fit:     fit,
		LeftOut: sets.List(p.View.LeftOut),
		Gang:    p.gangSize() > 0,
	}
	if first != nil {
		why.Obstacle = p.noRoom(first)
	}
	return why
}

func (p *Planner) noRoom(o *obstacle) *refusal.NoRoom {
	why := &refusal.NoRoom{
		Member:  o.member.Title(),
		Tally:   o.tally,
		Storage: o.shortfall,
		Seat:    p.Candidate.Seat(),
		Room:    p.problem.Room(o.ranking),
	}
	// A sibling's caps rest on a plan that has been taken apart again, and would name members that are nowhere.
	if o.member == p.View.Subject {
		why.Caps = p.problem.Caps(o.ranking, problem.Capped(o.ranking).All())
	}
	return why
}
