package problem

import (
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// Steering is what a move asks of its successor's node, besides the caps. It is immutable.
type Steering struct {
	// Nodes are those of the subject's that meet it.
	Nodes *topology.NodeSet

	problem       *Problem
	isDestination func(*v1.Node) bool
	// noWorse is nil if there is nothing to compare with.
	noWorse func(*topology.Domain) bool
}

// Steer confines the subject to a destination, and to the nodes on which its groups survive no less than with it on the node
// from. If no node has that name, the caps alone decide. The rule must be the problem's.
func (p *Problem) Steer(rule *survival.Rule, isDestination func(*v1.Node) bool, from string) *Steering {
	s := &Steering{problem: p, isDestination: isDestination}
	if node, exists := p.Fleet.Index(from); exists {
		s.noWorse = rule.NoWorse(p.Subject, p.Survival.Tree.Leaf(node))
	}
	s.Nodes = p.Survival.Members[p.Subject].Nodes.Where(func(node int) bool { return s.Summary(node) == "" })
	return s
}

// Summary is what a filter says of a node that the move rules out. It is "" for any other.
func (s *Steering) Summary(node int) string {
	switch {
	case !s.isDestination(s.problem.Fleet.Node(node)):
		return refusal.SummaryNoDestination
	case s.noWorse != nil && !s.noWorse(s.problem.Survival.Tree.Leaf(node)):
		return refusal.SummarySurvivesLess
	default:
		return ""
	}
}

// Count adds the subject's nodes that exist, and that the move rules out, to a tally.
func (s *Steering) Count(tally refusal.Tally) {
	p := s.problem
	for node := range p.Survival.Members[p.Subject].Nodes.Where(p.Fleet.Exists).All() {
		if summary := s.Summary(node); summary != "" {
			tally.Add(summary, 1)
		}
	}
}

// RulesOutBeside reports whether the groups would survive less with the subject on a new host beside a node.
func (s *Steering) RulesOutBeside(node int) bool {
	return s.noWorse != nil && !s.noWorse(s.problem.Survival.Tree.Leaf(node).Parent)
}
