package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/scheduler/planner/search"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/text"
)

// plan finds places for as many members as fit, and gives them seats if that is enough for the group to start.
func (c *Cycle) plan(ctx context.Context) Decision {
	var members []int
	for i, m := range c.Problem.Members {
		if m.Node == "" && !m.Pin.Pinned() && !c.View.Unfit.Has(m.Name) {
			members = append(members, i)
		}
	}
	if len(members) == 1 && c.start.need == 1 {
		return c.best(ctx, c.rank())
	}
	// Members of an overlapping group may be placed already.
	need := max(c.start.need-c.promised()+1, 1)

	for _, i := range members {
		if pod := c.Problem.Members[i].Pod; pod != nil {
			c.Prober.Unnominate(pod)
		}
	}
	free := c.newWorld(ctx, members)
	result := free.search(false)
	if result.Counted >= need && !free.advances() {
		result = free.search(true)
	}
	switch {
	case result.Counted >= need:
		return c.commit(ctx, free.kept)
	case need == 1:
		return c.best(ctx, c.rank())
	case result.Exhausted && result.Bound >= need:
		c.start.need = 1
		d := c.best(ctx, c.rank())
		d.Unplanned = true
		return d
	}

	refusal := c.cannotStart(free, result.Counted)
	if c.Cluster.MayPreempt(c.Candidate.Pod) {
		free.evict = true
		if free.search(true).Counted >= need {
			return c.commit(ctx, free.kept)
		}
		refusal += ". Preemption would not make enough room"
		if spared := c.Prober.Spared(); len(spared) > 0 {
			refusal += " without taking " + text.List(spared, "or") + " below its quorum"
		}
	}
	return Decision{Ranking: c.rank(), Refusal: fwk.NewStatus(fwk.UnschedulableAndUnresolvable, refusal), CannotStart: true}
}

func (c *Cycle) commit(ctx context.Context, assignments []state.Assignment) Decision {
	c.Cluster.Commit(klog.FromContext(ctx), c.Candidate, assignments)
	c.subject.Storage().Seat = c.Candidate.Storage.Seat
	for _, a := range assignments {
		c.View.Planned[a.Member.Name] = a.Seat
	}
	seat, seated := c.View.Planned[c.Candidate.Member]
	if !seated {
		return c.best(ctx, c.rank())
	}
	node, _ := c.View.Fleet.Index(seat.Node)
	c.Candidate.Evicts = seat.Evicts
	return c.at(c.rank(), node, seat.Evicts == nil)
}

// cannotStart gives the numbers of a group that does not fit, the obstacles of one member, and the remedies.
func (c *Cycle) cannotStart(w *world, fit int) string {
	var message strings.Builder
	fmt.Fprintf(&message, "group %s needs room for %d of its %d members to start, and has it for %d, so it creates no volume",
		c.Problem.Database.GroupName(c.Problem.Group()), c.start.need, c.start.size, fit)
	if w.obstacle != nil {
		fmt.Fprintf(&message, ". %s", c.noRoom(w.obstacle))
	}
	if c.View.Unfit.Len() > 0 {
		fmt.Fprintf(&message, ". That leaves out %s for now, after a failed attempt", text.List(sets.List(c.View.Unfit), "and"))
	}
	if fit == 0 {
		return message.String()
	}
	if c.Cluster.PodGroup(c.Candidate.Pod).MinMember > 0 {
		return message.String() + ". To start with fewer, lower minMember in its PodGroup"
	}
	return message.String() + ". To start with fewer, set start: Any in a PlacementPolicy"
}

// noRoom says why the allowed nodes do not fit a member, why it may not take the others, and the remedy.
func (c *Cycle) noRoom(o *obstacle) string {
	message := "No room for " + o.member.Title()
	if len(o.refusals) > 0 {
		message += " (" + o.refusals.String() + ")"
	}
	if o.shortfall != nil {
		message += ": " + o.shortfall.Explain()
	}
	if seat := c.Candidate.Seat(); seat != "" {
		message += ": " + seat
	}
	if o.member != c.View.Subject {
		return message + ": " + c.Problem.Remedy(o.ranking)
	}
	capped := o.ranking.Nodes().Where(func(node int) bool { return !o.ranking.Allows(node) })
	return message + ": " + cmp.Or(c.Problem.Refusals(o.ranking, capped.All()), c.Problem.Remedy(o.ranking))
}

// search looks for a plan. With subjectFirst, only one that includes the subject will do.
func (w *world) search(subjectFirst bool) search.Result {
	c := w.cycle
	if subjectFirst {
		at := slices.Index(w.members, c.Problem.Subject)
		w.members = slices.Insert(slices.Delete(w.members, at, at+1), 0, c.Problem.Subject)
	}
	members := make([]search.Member, len(w.members))
	for i, member := range w.members {
		members[i] = search.Member{
			Shape: w.shapes[member], Counts: c.Problem.Members[member].Groups&c.start.groups != 0,
			Required: subjectFirst && i == 0,
		}
	}
	w.kept = nil
	// What may be evicted on one node depends on what is evicted on the others.
	return search.Search(w, members, !w.evict)
}

// advances reports whether the plan has a pod that can be scheduled now. Berth never waits for one that does not exist.
func (w *world) advances() bool {
	return slices.ContainsFunc(w.kept, func(a state.Assignment) bool {
		return a.Member == w.cycle.View.Subject || w.cycle.Cluster.Arrived(a.Member)
	})
}
