package planner

import (
	"context"
	"time"

	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/topology"
)

// returnToData places a member that has data. It counts on no node that may come.
//
// If several nodes reach its volumes, it waits for returnTimeout for one that keeps the caps, and then takes any. Without
// that wait, draining three nodes in turn would leave two voters on one of them.
func (p *Planner) returnToData(ctx context.Context, whole *problem.Problem) *Decision {
	pin := p.View.Subject.Pin
	p.use(whole.Returning(false))
	free := &Decision{Ranking: p.rank(), Nodes: pin.Nodes}
	if free.Ranking.Nodes().Len() < 2 {
		return free
	}
	p.subject = p.Prober.Subject(ctx)
	freeProblem := p.problem

	p.use(whole.Returning(true))
	capped := &Decision{Ranking: p.rank(), Nodes: pin.Nodes}
	if p.findNode(ctx, capped) {
		return capped
	}
	fitsElsewhere := p.findNode(ctx, free)
	deadline := p.Candidate.Pod.CreationTimestamp.Add(whole.Policy.ReturnTimeout)
	canKeepCaps := capped.Ranking.Nodes().Where(capped.Ranking.Allows).Len() > 0
	if canKeepCaps && !p.hasPassed(deadline) {
		p.State.Horizon.WakeAt(p.View.Key, deadline)
		if fitsElsewhere {
			capped.Awaited = refusal.KeepsCaps{Member: p.View.Subject.Name, Until: deadline.Truncate(time.Second)}
		}
		return capped
	}
	p.problem = freeProblem
	free.BreaksCaps = canKeepCaps
	return free
}

// findNode gives a decision the best node that its ranking allows, if the subject fits on any. Seats never hold back a
// member with data, but it takes one only if it must. So it looks first as a member without data would, and then as itself.
func (p *Planner) findNode(ctx context.Context, decision *Decision) bool {
	for _, ignoreSeats := range []bool{false, true} {
		p.subject.Storage().Pinned = ignoreSeats
		node, found := p.subject.Best(ctx, p.query(p.problem.Subject, decision.Ranking))
		if found {
			decision.Nodes = topology.SetOf(node)
			decision.Fits = true
			return true
		}
	}
	return false
}
