package advice

import (
	"context"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// Cycle is a scheduling cycle whose filters have run. The handle's snapshot must still be that cycle's.
type Cycle struct {
	Handle     fwk.Handle
	State      *state.State
	CycleState fwk.CycleState
	Pod        *v1.Pod
	// Thorough examines every node, which only a simulation has time for.
	Thorough bool
	// Simulated, if set, tells the pods that only a simulation has put on their nodes.
	Simulated func(*v1.Pod) bool
}

// Advisor answers for the pod of one cycle. It is for one goroutine. A node is its index in the fleet.
type Advisor struct {
	Cycle
	// candidate is nil if a stock PreFilter refused the pod first, and decision is nil unless the planner ran.
	candidate *cycle.Candidate
	decision  *planner.Decision
	fleet     *topology.Fleet
	claims    []*v1.PersistentVolumeClaim

	// alone inspects the nodes as they are, and places remembers its answers.
	alone  *inspector
	places map[int]refusal.Place
	// repellers are nil until a node is refused for another pod's anti-affinity.
	repellers []repeller
	// closed returns the domains that seats keep the pod from.
	closed func() map[promises.Domain]promises.Taking
}

// New returns the advisor of a cycle.
func New(c Cycle) *Advisor {
	a := &Advisor{
		Cycle:     c,
		candidate: cycle.In(c.CycleState),
		decision:  planner.DecisionIn(c.CycleState),
		places:    map[int]refusal.Place{},
	}
	a.claims, _ = c.State.Objects.ClaimsOf(c.Pod) // One that is missing is a fault.
	a.alone = a.newInspector()
	a.closed = sync.OnceValue(a.closedBySeats)
	if a.decision != nil {
		a.fleet = a.decision.Problem.Fleet
	} else {
		a.fleet = c.State.Objects.Fleet()
	}
	return a
}

// Fleet returns the fleet that the advisor's nodes are indexes of. Some of its nodes may not exist.
func (a *Advisor) Fleet() *topology.Fleet { return a.fleet }

// Exists reports whether a node of the fleet is in the cluster now.
func (a *Advisor) Exists(node int) bool { return a.info(node) != nil }

// Inspect returns all that keeps the pod from a node, apart from the caps. It reports false if the node does not exist,
// or if the pod is refused before the filters run.
func (a *Advisor) Inspect(ctx context.Context, node int) (refusal.Place, bool) {
	if place, known := a.places[node]; known {
		return place, true
	}
	info := a.info(node)
	if info == nil || !a.reachesFilters(ctx) {
		return refusal.Place{}, false
	}
	a.places[node] = a.alone.inspect(ctx, info)
	return a.places[node], true
}

func (a *Advisor) reachesFilters(ctx context.Context) bool {
	return a.candidate != nil && a.alone.lens(ctx, asItIs).status.IsSuccess()
}

// info returns a node as the cycle saw it, or nil.
func (a *Advisor) info(node int) fwk.NodeInfo {
	info, err := a.Handle.SnapshotSharedLister().NodeInfos().Get(a.fleet.Node(node).Name)
	if err != nil {
		return nil
	}
	return info
}

// Advise says what would place the pod. It has nothing to say of one that waits for something other than a node or a claim.
func (a *Advisor) Advise(ctx context.Context) refusal.Advice {
	if advice := a.adviseOnClaims(); advice.Any() {
		return advice
	}
	if a.candidate == nil || !isAboutNodes(a.candidate.Refusal()) || !a.reachesFilters(ctx) {
		return refusal.Advice{}
	}
	var advice refusal.Advice
	if pin := a.State.Objects.PinOf(a.claims, a.fleet); pin.Pinned() {
		advice = a.adviseAtData(ctx, pin)
	} else {
		advice = a.adviseAnywhere(ctx)
	}
	advice.Fixes = distinct(withForce(advice.Fixes))
	return advice
}

// isAboutNodes reports whether a change to the nodes can end a refusal. why is nil if the filters have refused the pod.
func isAboutNodes(why refusal.Refusal) bool {
	// Only this type says how many members need a place, and room for fewer is no fix.
	if _, isNew := refusal.AsCannotStart(why); isNew {
		return true
	}
	reasons := []refusal.Reason{refusal.ReasonNoRoom, refusal.ReasonCaps, refusal.ReasonDataUnreachable, refusal.ReasonAwaitsNode}
	return why == nil || slices.Contains(reasons, why.Reason())
}

// adviseAtData is for a pod whose volumes confine it.
func (a *Advisor) adviseAtData(ctx context.Context, pin group.Pin) refusal.Advice {
	s := search{nodes: a.nodesAtData(pin), wanted: 1, atData: true}
	if a.decision != nil && pin.Nodes.Len() > 1 {
		s.ranking = a.ranking()
	}
	advice := a.adviceFor(ctx, s)
	if pin.Nodes.Len() == 0 && len(advice.Nearest) == 0 {
		advice.Faults = a.unreachedVolumes()
	}
	return advice
}

// adviseAnywhere is for a pod that has no data yet, or whose data every node reaches.
func (a *Advisor) adviseAnywhere(ctx context.Context) refusal.Advice {
	s := search{nodes: a.Eligible(), wanted: 1}
	cannotStart, isNew := refusal.AsCannotStart(a.candidate.Refusal())
	if a.decision != nil {
		s.ranking = a.ranking()
	}
	if isNew {
		s.wanted = a.membersToStart(cannotStart)
	}
	if s.nodes.Len() == 0 {
		advice := a.adviseOfIneligible(ctx, s.wanted)
		for i := range advice.Fixes {
			advice.Fixes[i].Partial = a.mayThenWait()
		}
		return advice
	}

	advice := a.adviceFor(ctx, s)
	if isNew {
		advice.Fixes = a.withWaysToStart(ctx, advice.Fixes, s, cannotStart)
	}
	advice.Others = a.Exclusions(s.nodes)
	return advice
}

// mayThenWait reports whether a member that can use no node could, once it can, still wait for a better one. What it would
// wait for rests on the nodes that it then has, so the planner cannot tell yet.
func (a *Advisor) mayThenWait() bool {
	if a.decision == nil || a.decision.Problem.Policy.Preferred {
		return false
	}
	if a.candidate.Storage.Pinned {
		return a.decision.Problem.Policy.ReturnTimeout > 0
	}
	return a.fleet.Len() > a.fleet.Existing()
}

// Eligible returns the nodes that the pod could use on a good day. For a member, the planner has worked them out.
func (a *Advisor) Eligible() *topology.NodeSet {
	if a.decision != nil {
		return a.ranking().Nodes()
	}
	if pin := a.State.Objects.PinOf(a.claims, a.fleet); pin.Pinned() {
		return pin.Nodes
	}
	return a.selected()
}

// selected returns the nodes that the pod asks for, wherever its data is.
func (a *Advisor) selected() *topology.NodeSet {
	return problem.NewEligibility(a.fleet, a.State.Objects).Of(group.Model{Pod: a.Pod, Claims: a.claims})
}

func (a *Advisor) ranking() *survival.Ranking { return a.decision.Ranking }

// membersToStart returns how many members of a new group have yet to find a place before it starts.
func (a *Advisor) membersToStart(why refusal.CannotStart) int {
	settled := why.Size - len(a.unsettled(why.Size))
	return max(why.Need-settled, why.Fit+1)
}

// unsettled returns the indexes of the members that have neither a node nor data, the subject first. size is how many
// members count: those of the subject's group, or all.
func (a *Advisor) unsettled(size int) []int {
	p := a.decision.Problem
	members := []int{p.Subject}
	for i, member := range p.Members {
		counts := size == len(p.Members) || member.Groups.Has(p.Group())
		if counts && i != p.Subject && member.Node == "" && !member.Pin.Pinned() {
			members = append(members, i)
		}
	}
	return members
}
