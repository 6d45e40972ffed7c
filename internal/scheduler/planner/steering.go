package planner

import (
	"cmp"
	"context"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A move's successor is decided for twice, by the same code: ahead of time, which gives it its seat (successor.go), and in its
// pod's own cycle. It takes that seat if it is still good, and else the best node that the move and the caps allow.

// steer decides for a subject that is the successor of the planner's Move.
func (p *Planner) steer(ctx context.Context, whole *problem.Problem) *Decision {
	if !p.View.Subject.Returns() {
		return p.placeNew(ctx, whole)
	}
	p.Candidate.SparesData = true
	p.use(whole.Returning(true))
	p.subject = p.probeSubject(ctx)
	p.subject.Storage().Pinned = false
	return p.takeMoveSeat(ctx)
}

// steeringOf returns what the planner's Move asks in a problem, or nil without one.
func (p *Planner) steeringOf(next *problem.Problem, rule *survival.Rule) *problem.Steering {
	if p.Move == nil {
		return nil
	}
	destination, err := move.DestinationOf(p.Move)
	isDestination := func(node *v1.Node) bool { return err == nil && destination.Has(node) }
	return next.Steer(rule, isDestination, nodeLeft(p.Move))
}

// nodeLeft returns the node that a move's successor must not return to, and must do no worse than. A lost member has none.
func nodeLeft(m *berth.MemberMove) string {
	if m.Status.Lost {
		return ""
	}
	return m.Status.From
}

// steered confines a ranking of the subject to what its move allows.
func (p *Planner) steered(ranking *survival.Ranking) *survival.Ranking {
	if p.steering == nil {
		return ranking
	}
	return ranking.Within(p.steering.Nodes)
}

// takeMoveSeat goes by status.to where there is no seat, as after a restart.
func (p *Planner) takeMoveSeat(ctx context.Context) *Decision {
	ranking := p.rank()
	node, exists := p.View.Fleet.Index(cmp.Or(p.View.Moving[p.Move.UID].Node, p.Move.Status.To))
	if exists && ranking.Allows(node) && p.subject.Filter(ctx, node).IsSuccess() {
		return p.sendTo(node, ranking)
	}

	query := p.query(p.problem.Subject, ranking)
	query.Tally = refusal.Tally{}
	node, found := p.subject.Best(ctx, query)
	if found {
		return p.sendTo(node, ranking)
	}
	// A pod that has somewhere to go is put to the filters, so that it may preempt and is told what would place it.
	if p.ahead == nil && ranking.Nodes().Len() > 0 {
		return &Decision{Ranking: ranking}
	}
	p.steering.Count(query.Tally)
	why := Steered(p.Move)
	why.Obstacle = p.noRoom(&obstacle{member: p.View.Subject, ranking: ranking, tally: query.Tally, shortfall: p.Candidate.Shortfall()})
	why.Obstacle.Room = p.problem.Room(ranking.Whole())
	return &Decision{Ranking: ranking, Refusal: why, Code: fwk.UnschedulableAndUnresolvable}
}

// Steered says which nodes a move allows.
func Steered(m *berth.MemberMove) refusal.Steered {
	why := refusal.Steered{Move: m.Name, From: nodeLeft(m)}
	selector, err := policy.AsSelector(m.Spec.To)
	if err != nil {
		why.To = "labels that its spec.to, which is invalid, selects"
	} else {
		why.To = selector.String()
	}
	return why
}

// created returns since when there has been a subject to place. A successor has one time, before and after it has a pod.
func (p *Planner) created() metav1.Time {
	if p.Move != nil {
		return p.Move.CreationTimestamp
	}
	return p.Candidate.Pod.CreationTimestamp
}
