package planner

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/promises"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Planner decides for the member of one cycle, which is called the subject. Set the exported fields, and call Decide once.
type Planner struct {
	State     *state.State
	Candidate *cycle.Candidate
	View      *promises.View
	Prober    *probe.Prober
	// Prospects have the View's fleet. They may be nil if that expects no nodes.
	Prospects *prospect.Prospects
	// Alone places the member without a plan for its group, because a native gang holds that together.
	Alone bool
	// Move is set if the subject is its successor. See steering.go.
	Move *berth.MemberMove

	problem *problem.Problem
	rule    *survival.Rule
	subject *probe.Probe
	start   startRule
	// relatives is zero if the database has none.
	relatives probe.Relatives
	// steering is what Move asks in the problem. ahead is set while the successor is planned without a cycle of its own.
	steering *problem.Steering
	ahead    *Successor
}

// Decide says where the subject goes. It may give seats to the subject's siblings, or withdraw their plan.
func (p *Planner) Decide(ctx context.Context) *Decision {
	policy := p.State.Profiles.Policy(p.View.Database, p.Candidate.Pod)
	whole := problem.New(p.View.Database, policy, p.View.Fleet, p.State.Objects)
	// Claims that are only named alike may be those of unrelated Jobs, none of which should wait for room for the others.
	p.Alone = p.Alone || (p.View.Key.Kind == group.KindClaims && policy.Start == "")
	p.findRelatives(whole.Survival.Tree)
	heldUp := whole.HeldUp(p.State.Objects.Node)
	var decision *Decision
	switch {
	case p.Move != nil && (p.ahead != nil || p.View.Subject.Returns() || len(heldUp) == 0):
		decision = p.steer(ctx, whole)
	case p.View.Subject.Returns():
		decision = p.returnToData(ctx, whole, len(heldUp) > 0)
	case len(heldUp) > 0:
		decision = p.yield(ctx, whole, p.placeNew(ctx, whole))
	default:
		decision = p.placeNew(ctx, whole)
		decision.Vacancy = p.vacancy(decision)
	}
	decision.HeldUp = heldUp
	decision.Problem = p.problem
	decision.Prospects = p.Prospects
	decision.Move = p.Move
	decision.Steering = p.steering
	return decision
}

// vacancy says which departures of other pods could help a subject that lacks only room. It returns nil if any could.
func (p *Planner) vacancy(decision *Decision) *requeue.Vacancy {
	_, cannotStart := decision.Refusal.(refusal.CannotStart)
	_, noRoom := decision.Refusal.(refusal.NoRoom)
	lacksRoom := !decision.Fits && (cannotStart || noRoom || decision.Refusal == nil)
	if !lacksRoom || decision.Repeated || p.Candidate.Evicts != nil || len(p.View.Planned) > 0 {
		return nil
	}
	vacancy := p.Prober.Vacancy()
	if vacancy != nil && cannotStart && !p.areAlike(p.toBePlanned()) {
		// A node that has refused nobody may be the one that could take two of them.
		vacancy.IsContended = func(string) bool { return true }
	}
	return vacancy
}

// decide places a subject without data, under the caps of the planner's problem.
func (p *Planner) decide(ctx context.Context) *Decision {
	if p.problem.Doubt != nil {
		return p.refuse(p.problem.Doubt)
	}
	if claim := p.View.Subject.Unbound(); claim != nil && p.isUnderWay(claim) {
		return p.refuse(refusal.SharedClaimPending{Claim: claim.Name})
	}
	p.subject = p.probeSubject(ctx)
	if status := p.subject.Status; !status.IsSuccess() {
		return &Decision{Ranking: p.rank(), Refusal: refusal.Upstream{Message: status.Message()}, Code: status.Code()}
	}
	if p.Move != nil {
		return p.takeMoveSeat(ctx)
	}

	p.start = p.startRule()

	hasPlan := len(p.View.Planned) > 0 || p.View.Waiting.Len() > 0
	switch {
	case p.Alone:
		return p.takeBest(ctx, p.rank())
	case hasPlan:
		return p.followPlan(ctx)
	case p.View.Started.Has(p.problem.Group()):
		return p.takeBest(ctx, p.rank())
	default:
		return p.plan(ctx)
	}
}

// refuse refuses the subject for something that no preemption can mend.
func (p *Planner) refuse(why refusal.Refusal) *Decision {
	return &Decision{Ranking: p.rank(), Refusal: why, Code: fwk.UnschedulableAndUnresolvable}
}

// isUnderWay reports whether a node has been chosen for a shared claim, be it only by a sibling's reservation.
func (p *Planner) isUnderWay(claim *v1.PersistentVolumeClaim) bool {
	isPlacedWithIt := func(member *group.Member) bool {
		return member.Node != "" && slices.Contains(member.Shared, claim)
	}
	return !storage.Unplaced(claim) || slices.ContainsFunc(p.View.Members, isPlacedWithIt)
}

// rank judges the nodes for the subject, with its siblings on their seats.
func (p *Planner) rank() *survival.Ranking {
	for i, member := range p.problem.Members {
		seat := p.View.SeatOf(member)
		if seat == "" || i == p.problem.Subject || member.Node != "" {
			continue
		}
		if node, exists := p.View.Fleet.Index(seat); exists {
			p.rule.Place(i, node)
			defer p.rule.Remove(i) // Only this ranking may see it there: a new plan starts from no seats.
		}
	}
	return p.steered(p.rule.Rank(p.problem.Subject))
}

func (p *Planner) query(member int, ranking *survival.Ranking) probe.Query {
	return probe.Query{
		Ranking:   ranking,
		Tree:      p.problem.Survival.Tree,
		Relatives: p.relatives,
		First:     member == 0 && len(p.problem.Members) > 1,
		Members:   len(p.problem.Members),
	}
}

// takeBest places the subject alone.
func (p *Planner) takeBest(ctx context.Context, ranking *survival.Ranking) *Decision {
	query := p.query(p.problem.Subject, ranking)
	query.Tally = refusal.Tally{}
	node, found := p.subject.Best(ctx, query)
	if found {
		return p.sendTo(node, ranking)
	}

	// It fits nowhere. The cycle's own filters would say so again of every node, which in a large cluster is worth its
	// cost only if preemption can use the result.
	decision := &Decision{Ranking: ranking, PartOfStart: p.start.need > 1}
	if query.Large() && !p.State.Evictions.WorthTrying(p.Candidate.Pod) {
		decision.Code = fwk.UnschedulableAndUnresolvable
		decision.Refusal = *p.noRoom(&obstacle{
			member:    p.View.Subject,
			ranking:   ranking,
			tally:     query.Tally,
			shortfall: p.Candidate.Shortfall(),
		})
	}
	return decision
}

// sendTo sends the subject to a node that has passed the filters.
func (p *Planner) sendTo(node int, ranking *survival.Ranking) *Decision {
	return &Decision{Ranking: ranking, Nodes: topology.SetOf(node), Fits: true, PartOfStart: p.start.need > 1}
}

// sendToPreempt sends the subject to a node that its plan lets it clear. The filters refuse it there, and preemption
// follows in the same cycle.
func (p *Planner) sendToPreempt(node int, ranking *survival.Ranking, seat promises.PlannedSeat) *Decision {
	p.Candidate.Evicts = seat.Evicts
	decision := p.sendTo(node, ranking)
	decision.Fits = false
	return decision
}
