package ask

import (
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/scheduler/advice"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/state"
)

// question is one refused member's cycle.
type question struct {
	state    *state.State
	handle   fwk.Handle
	pod      *v1.Pod
	decision *planner.Decision
	advisor  *advice.Advisor
	// ruledOut remembers, for a node, whether other pods keep the member from a new host beside it.
	ruledOut map[int]bool
}

// requestOf returns what a cycle asks for, which is nil if no new node would help. isSettled is false if the member is about
// to be tried again, so that the cycle tells nothing.
func (a *asker) requestOf(
	ctx context.Context, handle fwk.Handle, cycle *refused, identity group.Identity,
) (request *demand.Request, isSettled bool) {
	s := a.state
	pod := cycle.pod
	// A stand-in cannot ask for devices, so the autoscaler has to see such a pod itself.
	if len(pod.Spec.ResourceClaims) > 0 {
		return nil, true
	}
	q := &question{state: s, handle: handle, pod: pod, decision: planner.DecisionIn(cycle.cycleState), ruledOut: map[int]bool{}}
	if cycle.noNodes {
		return q.forFirstNode(identity), true
	}
	if q.decision == nil {
		return nil, true
	}
	_, isReplanning := q.decision.Refusal.(refusal.Replanning)
	if q.decision.Fits || isReplanning {
		return nil, false
	}

	q.advisor = advice.New(advice.Cycle{Handle: handle, State: s, CycleState: cycle.cycleState, Pod: pod})
	switch {
	case !q.advisor.LacksOnlyANode(ctx):
		return nil, true
	case q.decision.Repeated && slices.ContainsFunc(waitingSiblings(q.decision), a.asksForStart):
		return &demand.Request{}, true
	case q.decision.Repeated:
		return nil, true
	case q.decision.Partial != nil:
		return q.forStart(ctx), true
	default:
		return q.forSubject(ctx), true
	}
}

// waitingSiblings returns the pods of the subject's database that have no node, but for its own.
func waitingSiblings(decision *planner.Decision) []*v1.Pod {
	db := decision.Problem.Database
	var pods []*v1.Pod
	for _, member := range db.Members {
		if member != db.Subject && member.Pod != nil && member.Node == "" {
			pods = append(pods, member.Pod)
		}
	}
	return pods
}

// forFirstNode is for a cluster that has no node at all.
func (q *question) forFirstNode(identity group.Identity) *demand.Request {
	claims, isComplete := q.state.Objects.ClaimsOf(q.pod)
	if !isComplete || group.Validate(q.pod) != nil || move.FirstMarked(claims) != nil {
		return nil
	}
	want, isPossible := q.wantOf(identity.Member, group.Model{Pod: q.pod, Claims: claims})
	if !isPossible {
		return nil
	}
	if !q.isConfined(claims) {
		want.Spread = oneToLearnFrom()
	}
	return &demand.Request{Wants: []demand.Want{want}, Placed: demand.CountPlaced(q.state.Promises.View(identity.Key).Database)}
}

func (q *question) forSubject(ctx context.Context) *demand.Request {
	p := q.decision.Problem
	want, isPossible := q.wantWithinCaps(ctx, p.Subject, survival.New(p.Survival), q.decision.Ranking)
	if !isPossible {
		return nil
	}
	wants := []demand.Want{want}
	return &demand.Request{Wants: wants, Taken: q.takenHosts(wants), Placed: demand.CountPlaced(p.Database)}
}

// forStart asks for the nodes that a group lacks in order to start, with the members that fit in their places.
func (q *question) forStart(ctx context.Context) *demand.Request {
	p := q.decision.Problem
	partial := q.decision.Partial
	request := &demand.Request{Start: true, Placed: demand.CountPlaced(p.Database)}
	rule := survival.New(p.Survival)
	for _, member := range slices.Sorted(maps.Keys(partial.Placed)) {
		rule.Place(member, partial.Placed[member])
		request.Planned = append(request.Planned, p.Fleet.Node(partial.Placed[member]).Name)
	}
	slices.Sort(request.Planned)
	request.Planned = firstFew(request.Planned)

	for _, member := range firstFew(partial.Lacking) {
		want, isPossible := q.wantWithinCaps(ctx, member, rule, rule.Rank(member))
		if isPossible {
			request.Wants = append(request.Wants, want)
		}
	}
	if len(request.Wants) == 0 {
		return nil
	}
	request.Taken = q.takenHosts(request.Wants)
	return request
}

func firstFew[T any](list []T) []T { return list[:min(len(list), demand.MostListed)] }
