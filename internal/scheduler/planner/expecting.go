package planner

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/objects"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Where nodes may come, the caps count on them, and a member waits rather than share a zone or a host for good. Package
// prospect says which nodes those are, and which of them are firm.

// hasNodesToExpect is false under Preferred too, which makes a member wait for nothing.
func (p *Planner) hasNodesToExpect() bool {
	return p.View.Fleet.Len() > p.View.Fleet.Existing() && !p.problem.Policy.Preferred
}

// placeExpecting decides with the nodes that may come. The planner is at the problem of the nodes that exist, which is
// what narrow has made of whole.
func (p *Planner) placeExpecting(ctx context.Context, whole *problem.Problem, narrow func(*problem.Problem) *problem.Problem) *Decision {
	present, presentRule := p.problem, p.rule
	deadline := p.expectWhatIsWorthWaitingFor(whole, narrow)
	if p.sameCaps(presentRule) {
		p.problem, p.rule = present, presentRule
		p.steering = p.steeringOf(present, presentRule)
		return p.decide(ctx)
	}

	decision := p.decide(ctx)
	if p.mayStartAlone() && p.lacksOnlyExpected(decision) {
		// The others wait for nodes that are bought only once their pods exist, and most operators make those one by one.
		p.start.need = 1
		decision = p.takeBest(ctx, p.rank())
	}
	if decision.Fits {
		return decision
	}
	if !deadline.IsZero() {
		p.State.Horizon.WakeAt(p.View.Key, deadline)
	}
	if p.waitsOnlyForExpected(ctx, decision, presentRule) {
		decision.Awaited = p.awaited(whole, decision.Ranking, deadline)
	}
	if decision.Awaited != nil && decision.Refusal != nil && !decision.CannotStart() {
		decision.Refusal = decision.Awaited
	}
	return decision
}

// expectWhatIsWorthWaitingFor moves the planner to the problem with the nodes that the subject still waits for, and returns
// when it gives up on some of them. That is the zero time if it never does.
func (p *Planner) expectWhatIsWorthWaitingFor(whole *problem.Problem, narrow func(*problem.Problem) *problem.Problem) time.Time {
	presentRule := p.rule
	expect := func(pick func(prospect.Outlook) *topology.NodeSet) {
		p.use(narrow(whole.Expect(p.Prospects, p.State.Objects, pick)))
	}

	expect(allExpected)
	if p.sameCaps(presentRule) {
		return time.Time{}
	}
	deadline := p.beganToWait().Add(prospect.Patience)
	if !p.hasPassed(deadline) && !p.hasSettledForLess() {
		return deadline
	}

	// A node may be deleted, in order to be replaced, just because the subject has waited so long for it.
	deleted := whole.Outlook(p.Prospects, p.State.Objects, whole.Subject).Deleted
	if deleted.Len() > 0 {
		expect(firmOrDeleted)
		if !p.hasSettledForLess() {
			return p.Prospects.Forgotten(deleted)
		}
	}

	expect(onlyFirm)
	return time.Time{}
}

func allExpected(o prospect.Outlook) *topology.NodeSet   { return o.All }
func firmOrDeleted(o prospect.Outlook) *topology.NodeSet { return o.Firm.Union(o.Deleted) }
func onlyFirm(o prospect.Outlook) *topology.NodeSet      { return o.Firm }

func (p *Planner) hasPassed(deadline time.Time) bool { return !p.State.Clock.Now().Before(deadline) }

// sameCaps reports whether another rule for the same members has the caps of the planner's.
func (p *Planner) sameCaps(other *survival.Rule) bool {
	for g := range p.problem.Survival.Groups {
		for level := range p.problem.Survival.Tree.Levels {
			if p.rule.Cap(g, level) != other.Cap(g, level) {
				return false
			}
		}
	}
	return true
}

// beganToWait returns since when the subject has waited for a node to come: since its pod was made, or since its group had
// a first place, if that was later. Until then it may have waited for anything.
func (p *Planner) beganToWait() time.Time {
	var placed []time.Time
	for _, member := range p.problem.Members {
		switch {
		case member.Pod != nil && member.Pod.Spec.NodeName != "":
			placed = append(placed, objects.ScheduledAt(member.Pod))
		case member.Node != "":
			placed = append(placed, p.State.Clock.Now())
		case member.Pin.Pinned():
			placed = append(placed, member.Pin.Claim.CreationTimestamp.Time)
		}
	}
	if len(placed) == 0 && p.mayStartAlone() {
		return p.State.Clock.Now()
	}
	if len(placed) == 0 {
		// The group starts all at once, which it could first have done when it had a node.
		for node := range p.problem.Survival.Members[p.problem.Subject].Nodes.Where(p.View.Fleet.Exists).All() {
			placed = append(placed, p.View.Fleet.Node(node).CreationTimestamp.Time)
		}
	}
	since := p.created().Time
	if len(placed) == 0 {
		return since
	}
	first := slices.MinFunc(placed, time.Time.Compare)
	if first.After(since) {
		return first
	}
	return since
}

// hasSettledForLess reports whether the members that have their places, or the subject's seat, break the caps that the
// expected nodes would allow. A member has then waited in vain, and the others do not wait again.
func (p *Planner) hasSettledForLess() bool {
	seat, planned := p.View.Fleet.Index(p.View.Planned[p.Candidate.Member].Node)
	// A group that starts all at once has had its wait before its plan was made.
	if planned && !p.mayStartAlone() && !p.rank().Allows(seat) {
		return true
	}
	anew := p.problem.Survival
	anew.Members = slices.Clone(anew.Members)
	subject := anew.Members[p.problem.Subject]
	for i := range anew.Members {
		anew.Members[i] = survival.Member{Groups: anew.Members[i].Groups, Copy: anew.Members[i].Copy, Nodes: subject.Nodes}
	}
	ideal := survival.New(anew)
	for g := range anew.Groups {
		for level := range anew.Tree.Levels {
			best, actual := ideal.Cap(g, level), p.rule.Cap(g, level)
			if best > 0 && (actual == 0 || actual > best) {
				return true
			}
		}
	}
	return false
}

// mayStartAlone is false if a user has asked for more members than a quorum to start together.
func (p *Planner) mayStartAlone() bool {
	return p.problem.Policy.Start != berth.StartAll && p.gangSize() == 0
}

// lacksOnlyExpected reports whether a group cannot start today, and could if each expected node took a member.
func (p *Planner) lacksOnlyExpected(decision *Decision) bool {
	why, cannotStart := refusal.AsCannotStart(decision.Refusal)
	nodes := p.problem.Survival.Members[p.problem.Subject].Nodes
	expected := nodes.Len() - nodes.Where(p.View.Fleet.Exists).Len()
	return cannotStart && why.Fit+expected >= why.Need
}

// waitsOnlyForExpected reports whether the subject would have a node if the caps did not count on the expected ones.
func (p *Planner) waitsOnlyForExpected(ctx context.Context, decision *Decision, presentRule *survival.Rule) bool {
	if p.subject == nil || p.Candidate.Evicts != nil {
		return false
	}
	aboutRoom := []refusal.Reason{refusal.ReasonCannotStart, refusal.ReasonNoRoom, refusal.ReasonCaps, refusal.ReasonMoving}
	foundNoNode := decision.Refusal == nil || slices.Contains(aboutRoom, decision.Refusal.Reason())
	if !foundNoNode {
		return false
	}
	_, found := p.subject.Best(ctx, p.query(p.problem.Subject, p.steered(presentRule.Rank(p.problem.Subject))))
	return found
}

// awaited says which nodes the subject waits for. deadline is when it stops waiting for those that are not firm.
func (p *Planner) awaited(whole *problem.Problem, ranking *survival.Ranking, deadline time.Time) refusal.Refusal {
	outlook := whole.Outlook(p.Prospects, p.State.Objects, whole.Subject)
	wanted := outlook.All.Where(ranking.Allows)
	why := refusal.AwaitsNode{Member: p.View.Subject.Name, Until: deadline}
	if firm := wanted.Intersect(outlook.Firm); firm.Len() > 0 {
		wanted = firm
		why.Until = time.Time{}
	}
	if wanted.Len() == 0 {
		return nil
	}
	why.Cause = outlook.Causes[wanted.First()]
	for node := range wanted.All() {
		zone := p.View.Fleet.Node(node).Labels[v1.LabelTopologyZone]
		switch {
		case p.Prospects.IsNameless(zone):
			why.InNewZone = true
		case zone != "" && !slices.Contains(why.Zones, zone):
			why.Zones = append(why.Zones, zone)
		}
	}
	return why
}
