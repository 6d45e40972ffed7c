// Package planner decides where the member in a scheduling cycle goes: back to its data, to its seat, to the best
// node, or nowhere until its group can start.
package planner

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/state"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Cycle is one member's scheduling cycle.
type Cycle struct {
	Cluster   *state.Cluster
	Candidate *state.Candidate
	View      *state.View
	Problem   *problem.Problem
	Prober    *probe.Prober
	// Alone places the member without a plan for its group.
	Alone bool

	rule    *survival.Rule
	subject *probe.Probe
	start   start
}

// Decision is the outcome of the look-ahead.
type Decision struct {
	// Ranking says which nodes the member may take.
	Ranking *survival.Ranking
	// Nodes, if set, are the only ones worth filtering. Otherwise the member fits nowhere, and the filters should say why
	// of every node, for the user and for preemption.
	Nodes *topology.NodeSet
	// Fits is true if Nodes is one node that has passed the filters.
	Fits bool
	// Refusal, if set, is why the member may not be placed at all.
	Refusal *fwk.Status
	// CannotStart is true if that is because too few members of its group fit.
	CannotStart bool
	// Gated is true if the member waits at Permit for its planned siblings.
	Gated bool
	// Unplanned is true if the search for a plan was given up, and the group is placed member by member.
	Unplanned bool
}

// start says what a group needs in order to start.
type start struct {
	// groups are those whose members count.
	groups survival.Groups
	// need is how many of them must have a place, and size how many there are.
	need, size int
}

// Decide looks ahead. It may give seats to the member's siblings, or withdraw their plan.
func (c *Cycle) Decide(ctx context.Context) Decision {
	c.rule = survival.New(c.Problem.Survival)
	if pin := c.View.Subject.Pin; pin.Pinned() {
		return c.returning(ctx)
	}
	if claim := c.View.Subject.Unbound(); claim != nil && c.underWay(claim) {
		return Decision{Ranking: c.rank(), Refusal: fwk.NewStatus(fwk.UnschedulableAndUnresolvable,
			"claim "+claim.Name+", which the members share, is being provisioned; if that lasts, see its events")}
	}
	if c.subject = c.Prober.Subject(ctx); !c.subject.Status.IsSuccess() {
		return Decision{Ranking: c.rank(), Refusal: fwk.NewStatus(c.subject.Status.Code(), c.subject.Status.Reasons()...)}
	}
	c.start = c.startRule()

	seat, seated := c.View.Planned[c.Candidate.Member]
	planned := len(c.View.Planned)+c.View.Waiting.Len() > 0
	switch {
	case c.Alone, !planned && c.View.Started.Has(c.Problem.Group()):
		return c.best(ctx, c.rank())
	case !planned:
		return c.plan(ctx)
	case c.promised() < c.start.need:
	case seated:
		if d, ok := c.takeSeat(ctx, seat); ok {
			return d
		}
	default:
		if d := c.best(ctx, c.rank()); d.Fits || !c.precedesASeat() {
			return d
		}
	}
	return c.planAgain(ctx)
}

// underWay reports whether a node has been chosen for a shared claim, be it only by a sibling's reservation.
func (c *Cycle) underWay(claim *v1.PersistentVolumeClaim) bool {
	return !storage.Unplaced(claim) || slices.ContainsFunc(c.View.Members, func(m *group.Member) bool {
		return m.Node != "" && slices.Contains(m.Shared, claim)
	})
}

// returning places a member that has data. It waits for nobody.
func (c *Cycle) returning(ctx context.Context) Decision {
	d := Decision{Ranking: c.rank(), Nodes: c.View.Subject.Pin.Nodes}
	if d.Nodes.Len() < 2 {
		return d
	}
	// Seats do not hold it back, but it takes one only if it must.
	c.subject = c.Prober.Subject(ctx)
	for _, pinned := range []bool{false, true} {
		c.subject.Storage().Pinned = pinned
		if node := c.subject.Best(ctx, c.query(c.Problem.Subject, d.Ranking)); node >= 0 {
			d.Nodes, d.Fits = topology.SetOf(node), true
			break
		}
	}
	return d
}

// rank judges the nodes for the subject, with its siblings on their seats.
func (c *Cycle) rank() *survival.Ranking {
	for i, m := range c.Problem.Members {
		seat, seated := c.View.Planned[m.Name]
		if node, ok := c.View.Fleet.Index(seat.Node); seated && ok && i != c.Problem.Subject && m.Node == "" {
			c.rule.Place(i, node)
			defer c.rule.Remove(i)
		}
	}
	return c.rule.Rank(c.Problem.Subject)
}

func (c *Cycle) query(member int, ranking *survival.Ranking) probe.Query {
	return probe.Query{Ranking: ranking, Tree: c.Problem.Survival.Tree, First: member == 0 && len(c.Problem.Members) > 1}
}

// best places the subject alone.
func (c *Cycle) best(ctx context.Context, ranking *survival.Ranking) Decision {
	q := c.query(c.Problem.Subject, ranking)
	q.Refusals = probe.Refusals{}
	if node := c.subject.Best(ctx, q); node >= 0 {
		return c.at(ranking, node, true)
	}
	d := Decision{Ranking: ranking, Gated: c.start.need > 1}
	if q.Large() && !c.Cluster.MayPreempt(c.Candidate.Pod) {
		d.Refusal = fwk.NewStatus(fwk.UnschedulableAndUnresolvable, c.noRoom(&obstacle{
			c.View.Subject, ranking, q.Refusals, c.Candidate.Shortfall(),
		}))
	}
	return d
}

func (c *Cycle) at(ranking *survival.Ranking, node int, fits bool) Decision {
	return Decision{Ranking: ranking, Nodes: topology.SetOf(node), Fits: fits, Gated: c.start.need > 1}
}

// takeSeat reports whether the subject's seat is still good, or another node is that leaves the rest of the plan whole.
func (c *Cycle) takeSeat(ctx context.Context, seat state.Seat) (Decision, bool) {
	ranking := c.rank()
	node, ok := c.View.Fleet.Index(seat.Node)
	if !ok || !ranking.Allows(node) {
		return Decision{}, false
	}
	if c.subject.Filter(ctx, node).IsSuccess() {
		return c.at(ranking, node, true), true
	}
	// A plan cannot see a sibling's attach limits or devices, so the next one might offer this node again.
	if d := c.best(ctx, ranking); d.Fits {
		return d, true
	}
	if seat.Evicts == nil {
		return Decision{}, false
	}
	c.Candidate.Evicts = seat.Evicts
	return c.at(ranking, node, false), true
}

// promised counts the members that count for the start and have a seat or wait at Permit, with the subject.
func (c *Cycle) promised() int {
	count := 0
	for i, m := range c.Problem.Members {
		_, seated := c.View.Planned[m.Name]
		if m.Groups&c.start.groups != 0 && (seated || m.Node != "" || i == c.Problem.Subject) {
			count++
		}
	}
	return count
}

// precedesASeat reports whether a later member, without a pod, has a seat. It may not be created until the subject runs.
func (c *Cycle) precedesASeat() bool {
	for _, m := range c.Problem.Members[c.Problem.Subject+1:] {
		if _, seated := c.View.Planned[m.Name]; seated && m.Pod == nil {
			return true
		}
	}
	return false
}

// planAgain gives up a plan that no longer works.
func (c *Cycle) planAgain(ctx context.Context) Decision {
	c.Cluster.Withdraw(c.Candidate, "pod "+c.Candidate.Pod.Name+" no longer fits where it was planned")
	if c.View.Waiting.Len() > 0 {
		return Decision{Ranking: c.rank(), Refusal: Withdrawing(c.View)}
	}
	clear(c.View.Planned)
	c.subject.Storage().Seat = ""
	return c.plan(ctx)
}

// Withdrawing is the status of a member whose siblings have yet to let go of a withdrawn plan.
func Withdrawing(view *state.View) *fwk.Status {
	return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "group "+view.Key.Name+" is about to be planned again")
}

// startRule says how many members must fit. For a group that has started, that is the subject alone.
func (c *Cycle) startRule() start {
	g := c.Problem.Group()
	s := start{groups: 1 << g, need: 1, size: c.Problem.Size(g)}
	if c.Alone || c.View.Started.Has(g) {
		return s
	}
	all := start{groups: ^survival.Groups(0), need: len(c.Problem.Members), size: len(c.Problem.Members)}
	switch rule, gang := c.Problem.Policy.Start, int(c.Cluster.PodGroup(c.Candidate.Pod).MinMember); {
	case gang > 0:
		all.need = min(gang, all.size)
		return all
	case rule == berth.StartAll:
		return all
	case rule == berth.StartQuorum, rule == "" && c.hasLocalVolumes():
		s.need = min(c.Problem.Database.NeededWithPrimary(g, c.Problem.Survival.Groups[g], s.size), s.size)
	}
	return s
}

func (c *Cycle) hasLocalVolumes() bool {
	for i, m := range c.Problem.Members {
		if !m.Groups.Has(c.Problem.Group()) {
			continue
		}
		if slices.ContainsFunc(c.Problem.Models[i].Claims, func(claim *v1.PersistentVolumeClaim) bool {
			class := c.Cluster.Class(volume.GetPersistentVolumeClaimClass(claim))
			return storage.Unplaced(claim) && storage.Delayed(class) &&
				c.Cluster.NodeLocal(class, c.View.Fleet, c.Problem.Survival.Members[i].Nodes)
		}) {
			return true
		}
	}
	return false
}
