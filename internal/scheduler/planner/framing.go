package planner

import (
	"context"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// Caps are fixed from the nodes that a group can count on. This file says which those are, for a member without data.

// mostCells bounds the cells that one cycle tries, for a group that its own affinity confines to one.
const mostCells = 8

// use makes a problem the one that the planner works on.
func (p *Planner) use(next *problem.Problem) {
	p.problem = next
	p.rule = survival.New(next.Survival)
	p.steering = p.steeringOf(next, p.rule)
}

// placeNew decides for a subject without data.
func (p *Planner) placeNew(ctx context.Context, whole *problem.Problem) *Decision {
	surroundings := p.surroundings()
	planned := p.plannedNodes()
	narrow := func(wide *problem.Problem) *problem.Problem { return wide.Narrow(surroundings, planned) }
	present := narrow(whole)
	if cells := present.Cells(surroundings, planned); len(cells) > 1 {
		return p.placeInACell(ctx, present, cells)
	}
	p.use(present)
	if p.hasNodesToExpect() {
		return p.placeExpecting(ctx, whole, narrow)
	}
	return p.decide(ctx)
}

// plannedNodes returns the node of each member that has a seat in the group's plan.
func (p *Planner) plannedNodes() map[string]string {
	planned := make(map[string]string, len(p.View.Planned))
	for member, seat := range p.View.Planned {
		planned[member] = seat.Node
	}
	return planned
}

func (p *Planner) surroundings() problem.Surroundings {
	return problem.Surroundings{
		Neighbourhood: p.neighbourhood(),
		Classes:       p.State.Objects,
		AtSources:     p.State.Ledger.AtSources,
		Unserved: func(class *storagev1.StorageClass) *topology.NodeSet {
			return p.State.Horizon.Unserved(p.View.Fleet, class)
		},
	}
}

// placeInACell decides for the first pod of a group whose affinity keeps it together, as in one zone. Its choice is the
// whole group's, so it takes a cell in which the group survives most, and among those the one with the best node.
func (p *Planner) placeInACell(ctx context.Context, present *problem.Problem, cells []*topology.NodeSet) *Decision {
	cells = bestCells(present, cells)
	var decision *Decision
	for range min(len(cells), mostCells) {
		at := max(p.cellWithBestNode(ctx, present, cells), 0)
		p.use(present.Within(cells[at]))
		decision = p.decide(ctx)
		if !decision.CannotStart() {
			break
		}
		cells = slices.Delete(cells, at, at+1)
	}
	return decision
}

// bestCells keeps the cells that have the most domains, widest level first. More than the group can use are of no account.
func bestCells(present *problem.Problem, cells []*topology.NodeSet) []*topology.NodeSet {
	const enoughDomains = 3
	tree := present.Survival.Tree
	breadths := make(map[*topology.NodeSet][]int, len(cells))
	for _, cell := range cells {
		for level := range tree.Levels {
			domains := map[*topology.Domain]bool{}
			for node := range cell.All() {
				domains[tree.Leaf(node).At(level)] = true
			}
			breadths[cell] = append(breadths[cell], min(len(domains), len(present.Members), enoughDomains))
		}
	}
	compare := func(a, b *topology.NodeSet) int { return slices.Compare(breadths[a], breadths[b]) }
	best := slices.MaxFunc(cells, compare)
	return slices.DeleteFunc(cells, func(cell *topology.NodeSet) bool { return compare(cell, best) < 0 })
}

// cellWithBestNode returns the position of the cell in which the subject alone would go, or -1 if it fits in none.
func (p *Planner) cellWithBestNode(ctx context.Context, present *problem.Problem, cells []*topology.NodeSet) int {
	var nodes []int
	for _, cell := range cells {
		nodes = slices.AppendSeq(nodes, cell.All())
	}
	p.use(present.Within(topology.SetOf(nodes...)))
	node, found := p.probeSubject(ctx).Best(ctx, p.query(p.problem.Subject, p.rank()))
	return slices.IndexFunc(cells, func(cell *topology.NodeSet) bool { return found && cell.Has(node) })
}
