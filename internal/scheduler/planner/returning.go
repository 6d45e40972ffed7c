package planner

import (
	"context"
	"slices"
	"time"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// returnToData places a member that has data. It counts on no node that may come.
//
// If several nodes reach its volumes, it waits for returnTimeout for one that keeps the caps, and then takes any. Without
// that wait, draining three nodes in turn would leave two voters on one of them. For as long, it leaves alone the seats of
// members that can go nowhere else, and the nodes that lack the room for a volume that follows it. One that holds other
// members up has no such time.
func (p *Planner) returnToData(ctx context.Context, whole *problem.Problem, holdsUp bool) *Decision {
	deadline := p.Candidate.Pod.CreationTimestamp.Add(whole.Policy.ReturnTimeout)
	cutShort := holdsUp && !p.hasPassed(deadline)
	if cutShort {
		deadline = p.State.Clock.Now()
	}
	if !whole.Policy.Preferred {
		p.Candidate.WaitForRoomUntil(deadline)
	}
	p.use(whole.Returning(false))
	ranking := p.rank()
	if ranking.Nodes().Len() < 2 {
		return &Decision{Ranking: ranking, Nodes: p.View.Subject.Pin.Nodes}
	}

	p.Candidate.SparesData = true
	decision := p.chooseAmongReachable(ctx, whole, deadline)
	if decision.Fits {
		decision.Yields = cutShort && decision.DoublesUp
		return decision
	}
	if !p.hasPassed(deadline) && !whole.Policy.Preferred {
		p.State.Horizon.WakeAt(p.View.Key, deadline)
		return decision
	}
	p.Candidate.SparesData = false
	return p.chooseAmongReachable(ctx, whole, deadline)
}

// chooseAmongReachable holds the subject to the caps until a deadline.
func (p *Planner) chooseAmongReachable(ctx context.Context, whole *problem.Problem, deadline time.Time) *Decision {
	nodes := p.View.Subject.Pin.Nodes
	p.subject = p.Prober.Subject(ctx)
	p.use(whole.Returning(true))
	cappedProblem := p.problem
	capped := p.findNode(ctx, nodes)
	if capped.Fits {
		capped.DoublesUp = p.sharesNode(capped)
		return capped
	}

	p.use(whole.Returning(false))
	free := p.findNode(ctx, nodes)
	canKeepCaps := capped.Ranking.Nodes().Where(capped.Ranking.Allows).Len() > 0
	if !canKeepCaps || p.hasPassed(deadline) {
		free.DoublesUp = canKeepCaps
		return free
	}
	p.problem = cappedProblem
	if free.Fits {
		capped.Awaited = refusal.KeepsCaps{Member: p.View.Subject.Name, Until: deadline.Truncate(time.Second)}
	}
	return capped
}

// findNode decides on the best node that the planner's problem allows, or on all that reach the subject's data if it fits on
// none. It leaves behind a volume that could follow only if no allowed node has the room.
func (p *Planner) findNode(ctx context.Context, reaching *topology.NodeSet) *Decision {
	decision := &Decision{Ranking: p.rank(), Nodes: reaching}
	search := func() bool {
		node, found := p.bestNode(ctx, decision.Ranking)
		if found {
			decision.Nodes = topology.SetOf(node)
		}
		return found
	}
	decision.Fits = p.subject.WithRoom(search)
	if !decision.Fits {
		decision.Fits = search()
	}
	return decision
}

// bestNode takes a seat only if it must, so it looks first as a member without data would, and then as the subject itself.
func (p *Planner) bestNode(ctx context.Context, ranking *survival.Ranking) (node int, found bool) {
	for _, ignoreSeats := range []bool{false, true} {
		p.subject.Storage().Pinned = ignoreSeats
		// To leave its home costs a copy of all its data, which no better spread within the caps is worth.
		node, found = p.subject.Home(ctx, ranking)
		if !found {
			node, found = p.subject.Best(ctx, p.query(p.problem.Subject, ranking))
		}
		if found {
			return node, true
		}
	}
	return 0, false
}

// sharesNode reports whether a decision puts the subject beside a sibling. The caps allow that once a node has been deleted.
func (p *Planner) sharesNode(decision *Decision) bool {
	node := p.View.Fleet.Node(decision.Nodes.First()).Name
	return slices.ContainsFunc(p.View.Members, func(member *group.Member) bool { return member != p.View.Subject && member.Node == node })
}
