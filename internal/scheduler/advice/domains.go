package advice

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
)

func (a *Advisor) tree() *topology.Tree {
	if a.decision != nil {
		return a.decision.Problem.Survival.Tree
	}
	return a.fleet.Tree(topology.DefaultLevels())
}

// domainsFor returns the domains in which a new node would serve a stop that has an allowed node. With none, any would do.
func (a *Advisor) domainsFor(s search, at stop, isLast bool) []*topology.Domain {
	switch {
	case !isLast || at.wide || mindsOtherPods(a.Pod) || len(a.closed()) > 0:
		return []*topology.Domain{beside(a.tree().Leaf(at.node))}
	case at.ranking != nil && s.atData:
		return a.decision.Problem.OpenDomains(at.ranking)
	case at.ranking != nil:
		return a.withoutRuledOut(a.decision.Problem.OpenDomains(at.ranking), at.ranking)
	default:
		return nil
	}
}

// withoutRuledOut divides domains until none has a part that is closed to the member as a whole. The caps know only the
// nodes that can serve, and a new node may be no better than its neighbours: another pod's anti-affinity covers it too, or
// the storage driver does not run there.
func (a *Advisor) withoutRuledOut(domains []*topology.Domain, ranking *survival.Ranking) []*topology.Domain {
	tree := a.tree()
	suspects := a.selected()
	if slices.ContainsFunc(a.allRepellers(), func(r repeller) bool { return r.key != v1.LabelHostname }) {
		suspects = a.existing()
	}
	serving := tree.Reach(ranking.Nodes())
	partlyClosed := make([]bool, len(tree.Domains))
	for node := range suspects.All() {
		around := tree.Leaf(node).Parent
		for d := around; d != nil && !serving.Has(around); d = d.Parent {
			partlyClosed[d.ID] = true
		}
	}

	var open []*topology.Domain
	var divide func([]*topology.Domain)
	divide = func(parts []*topology.Domain) {
		for _, d := range parts {
			switch {
			case !serving.Has(d):
			case partlyClosed[d.ID]:
				divide(d.Children)
			default:
				open = append(open, d)
			}
		}
	}
	divide(domains)
	return open
}

// existing returns all the nodes but the expected ones.
func (a *Advisor) existing() *topology.NodeSet {
	nodes := make([]int, a.fleet.Existing())
	for i := range nodes {
		nodes[i] = i
	}
	return topology.SetOf(nodes...)
}

// isAssumed reports whether a domain is, or is part of, a zone that may come and that nothing names.
func isAssumed(domain *topology.Domain) bool {
	return !domain.IsRoot() && (domain.Assumed() || isAssumed(domain.Parent))
}

// beside returns the widest domain that has the same nodes as the one just around a leaf.
func beside(leaf *topology.Domain) *topology.Domain {
	domain := leaf.Parent
	for !domain.IsRoot() && len(domain.Parent.Children) == 1 {
		domain = domain.Parent
	}
	return domain
}

// describe returns the first few domains, or none for the whole cluster.
func describe(tree *topology.Tree, domains []*topology.Domain) []refusal.Domain {
	var described []refusal.Domain
	for _, domain := range domains[:min(len(domains), text.MostListed)] {
		if domain.IsRoot() {
			return nil
		}
		labels := map[string]string{}
		for d := domain; !d.IsRoot(); d = d.Parent {
			if d.Value != "" {
				labels[tree.Levels[d.Level]] = d.Value
			}
		}
		described = append(described, refusal.Domain{Name: tree.Describe(domain), Labels: labels})
	}
	return described
}
