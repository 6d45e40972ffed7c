package planner

import (
	"context"

	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
)

// A subject that holds other members up (see [problem.Problem.HeldUp]) does not wait for a good place. It takes the first of:
//
//  1. A node within the caps, be it by preemption.
//  2. The best node that its policy's survive allows, among those that exist.
//
// If there is neither, it goes on waiting.

// yield revises the decision for a subject without data that has found no node.
func (p *Planner) yield(ctx context.Context, whole *problem.Problem, waiting *Decision) *Decision {
	if !lacksOnlyANode(waiting) {
		return waiting
	}
	p.subject = p.Prober.Subject(ctx)
	if !p.subject.Status.IsSuccess() {
		return waiting
	}
	// findPlace also finds a node that preemption could clear.
	findPlace := func(d *Decision) bool {
		query := p.query(p.problem.Subject, d.Ranking)
		query.Evict = p.State.Evictions.WorthTrying(p.Candidate.Pod)
		_, found := p.subject.Best(ctx, query)
		return found
	}
	if waiting.Refusal == nil && findPlace(waiting) {
		return waiting
	}

	cappedProblem, cappedRule := p.problem, p.rule
	p.use(whole.Narrow(p.surroundings(), p.plannedNodes()).Yielding())
	p.start.need = 1
	yielded := p.takeBest(ctx, p.rank())
	if !yielded.Fits && !findPlace(yielded) {
		p.problem, p.rule = cappedProblem, cappedRule
		p.steering = p.steeringOf(cappedProblem, cappedRule)
		return waiting
	}
	yielded.Yields = true
	return yielded
}

// lacksOnlyANode is false of a decision that has a node, or a refusal that the caps have no part in.
func lacksOnlyANode(d *Decision) bool {
	if d.Fits || d.Refusal == nil {
		return !d.Fits
	}
	switch d.Refusal.(type) {
	case refusal.NoRoom, refusal.AwaitsNode, refusal.SiteUnknown:
		return true
	default:
		return false
	}
}
