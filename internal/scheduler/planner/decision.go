package planner

import (
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/requeue"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const stateKey fwk.StateKey = "berth.dev/decision"

// Decision is what the planner has decided for one member.
//
// A dry run of preemption cannot change it: a victim whose volume pins it keeps its domain, and a member does not preempt
// its own group for a domain.
type Decision struct {
	Problem *problem.Problem
	// Prospects are the nodes that were taken to exist, or to come.
	Prospects *prospect.Prospects
	// Ranking says which nodes the survival rule allows the member.
	Ranking *survival.Ranking
	// Nodes, if set, are the only ones worth filtering. Otherwise the member fits nowhere, and the filters should say why
	// of every node, for the user and for preemption.
	Nodes *topology.NodeSet
	// Fits is true if Nodes is one node that has passed the filters.
	Fits bool

	// Refusal, if set, is why the member may not be placed at all. Code says whether preemption might help.
	Refusal refusal.Refusal
	Code    fwk.Code

	// Awaited, if set, is why the member has no node although it would fit on one. Unlike Refusal, it lets preemption try.
	Awaited refusal.Refusal
	// DoublesUp is true if the member's data could follow it elsewhere, and it breaks the caps or shares a node.
	DoublesUp bool
	// HeldUp names the members that get no pod while this one waits. Yields is true if it is placed beyond the caps for them.
	HeldUp []string
	Yields bool
	// PartOfStart is true if the member waits at Permit for its planned siblings.
	PartOfStart bool
	// Unplanned is true if the member is refused because the search for a plan has reached its limit.
	Unplanned bool
	// Repeated is true if Refusal is one that a sibling has worked out.
	Repeated bool
	// Partial is set if the member has worked out that its group cannot start.
	Partial *Partial
	// Vacancy is set if the member lacks only room, and just some pods' departures could give it that.
	Vacancy *requeue.Vacancy
	// Move and Steering are set if the member is a move's successor. Ranking then has only the nodes that the move allows.
	Move     *berth.MemberMove
	Steering *problem.Steering

	// warning is the latest answer of Warning.
	warning *nodeWarning
}

type nodeWarning struct {
	node int
	text string
}

// Warning is that of the problem. A binding asks for it several times, all on its own goroutine.
func (d *Decision) Warning(node int) string {
	if d.warning == nil || d.warning.node != node {
		d.warning = &nodeWarning{node: node, text: d.Problem.Warning(node)}
	}
	return d.warning.text
}

// Partial is the best plan of a group that cannot start. Members are indexes of the Problem.
type Partial struct {
	// Placed has the node of each member that fits.
	Placed map[int]int
	// Lacking are the members that need a node: all the others that have a pod, and as many without one as the start needs.
	Lacking []int
}

// Clone implements fwk.StateData.
func (d *Decision) Clone() fwk.StateData { return d }

// Write makes it the decision of a cycle.
func (d *Decision) Write(cycleState fwk.CycleState) { cycleState.Write(stateKey, d) }

// DecisionIn returns the decision of a cycle. It is nil for a pod that is no member, or that was refused before the
// planner ran.
func DecisionIn(cycleState fwk.CycleState) *Decision {
	data, _ := cycleState.Read(stateKey) // The error says that it is missing.
	decision, _ := data.(*Decision)
	return decision
}

// CannotStart reports whether the member is refused because too few members of its group fit.
func (d *Decision) CannotStart() bool {
	return d.Refusal != nil && d.Refusal.Reason() == refusal.ReasonCannotStart
}

// Basis says, for the log, why a member got the node that it did.
func (d *Decision) Basis() string {
	switch {
	case d.Move != nil:
		return "MemberMove " + d.Move.Name + " takes it there"
	case d.Problem.Database.Subject.Pin.Pinned():
		return "its data is there"
	case d.Yields:
		return "its wait holds up other members"
	case d.PartOfStart:
		return "its group starts there"
	default:
		return "no better node has room"
	}
}
