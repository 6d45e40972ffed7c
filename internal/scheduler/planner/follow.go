package planner

import (
	"context"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// followPlan places the subject of a group that has a plan, or gives the plan up if it no longer works.
func (p *Planner) followPlan(ctx context.Context) *Decision {
	if p.promised()+p.State.Promises.Unseated(p.View.Key) < p.start.need {
		return p.planAgain(ctx)
	}

	if seat, planned := p.View.Planned[p.Candidate.Member]; planned {
		decision := p.takeSeat(ctx, seat)
		if decision == nil {
			return p.planAgain(ctx)
		}
		return decision
	}

	// The plan does without the subject. That is a deadlock if it counts on a member that is created only after this one.
	decision := p.takeBest(ctx, p.rank())
	if !decision.Fits && p.precedesASeat() {
		return p.planAgain(ctx)
	}
	return decision
}

// takeSeat sends the subject to its seat, or to another node that leaves the rest of the plan whole. It returns nil if
// there is neither.
func (p *Planner) takeSeat(ctx context.Context, seat promises.PlannedSeat) *Decision {
	ranking := p.rank()
	node, exists := p.View.Fleet.Index(seat.Node)
	if !exists || !ranking.Allows(node) {
		return nil
	}
	if p.subject.Filter(ctx, node).IsSuccess() {
		return p.sendTo(node, ranking)
	}

	// A plan cannot see a sibling's attach limits or devices, so a new one might offer the same node again.
	elsewhere := p.takeBest(ctx, ranking)
	if elsewhere.Fits {
		return elsewhere
	}
	if seat.Evicts != nil {
		return p.sendToPreempt(node, ranking, seat)
	}
	return nil
}

// promised counts the members that count for the start and have a seat or a node, with the subject.
func (p *Planner) promised() int {
	count := 0
	for i, member := range p.problem.Members {
		_, planned := p.View.Planned[member.Name]
		hasPlace := planned || member.Node != "" || i == p.problem.Subject
		if hasPlace && p.start.counts(member) {
			count++
		}
	}
	return count
}

// precedesASeat reports whether a later member, without a pod, has a seat. It may not be created until the subject runs.
func (p *Planner) precedesASeat() bool {
	for _, member := range p.problem.Members[p.problem.Subject+1:] {
		if _, planned := p.View.Planned[member.Name]; planned && member.Pod == nil {
			return true
		}
	}
	return false
}

// planAgain gives up the group's plan. It makes a new one at once, unless members at Permit have yet to let go.
func (p *Planner) planAgain(ctx context.Context) *Decision {
	p.State.Promises.Withdraw(p.Candidate.Subject)
	p.useHold("")
	if p.View.Waiting.Len() > 0 {
		return p.refuse(refusal.Replanning{Group: p.View.Key.Name})
	}
	clear(p.View.Planned)
	return p.plan(ctx)
}

// useHold says which disk in the ledger is the subject's own, for its cycle and for its probe.
func (p *Planner) useHold(hold string) {
	p.Candidate.Storage.Seat = hold
	p.subject.Storage().Seat = hold
}
