package explain

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/text"
)

// Domain is what a pod finds in one failure domain. A last one, named "elsewhere", has the nodes that it can never use.
type Domain struct {
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
	// Room is how many of the nodes can take the pod.
	Room      int      `json:"room"`
	Obstacles []string `json:"obstacles,omitempty"`
}

// Elsewhere is the name of the Domain of the nodes that a pod can never use.
const Elsewhere = "elsewhere"

type surveyor struct {
	sim     *simulate.Simulation
	attempt *simulate.Attempt
	filter  func(node int) *fwk.Status
	fleet   *topology.Fleet
	tree    *topology.Tree
}

// survey judges every node, and sums up by the widest level that has several domains. It also returns the node that
// comes nearest to a fit, in a domain without room.
func survey(ctx context.Context, sim *simulate.Simulation, a *simulate.Attempt) (domains []Domain, nearest *place, err error) {
	s := &surveyor{sim: sim, attempt: a, fleet: sim.Cluster.Fleet()}
	if s.filter, err = sim.Probe(ctx, a); err != nil {
		return nil, nil, err
	}
	pin := pinOf(sim, a.Pod)
	var eligible *topology.NodeSet
	if a.Problem() != nil {
		s.tree, eligible = a.Problem().Survival.Tree, a.Decision.Ranking.Nodes()
	} else if s.tree, eligible = s.fleet.Tree(topology.DefaultLevels()), pin.Nodes; !pin.Pinned() {
		eligible = problem.NewEligibility(s.fleet, sim.Cluster).Of(group.Model{Pod: a.Pod, Claims: a.Candidate().Storage.Claims})
	}

	for _, within := range s.divide(eligible) {
		domain, closest := s.judge(within.name, within.nodes)
		domains = append(domains, domain)
		if domain.Room == 0 && closest != nil && (nearest == nil || closest.compare(nearest) < 0) {
			nearest = closest
		}
	}
	if others := s.fleet.Len() - eligible.Len(); others > 0 {
		why := "ruled out by its node selector, affinity, tolerations or storage classes"
		if pin.Pinned() {
			why = "out of reach of its volume"
		}
		domains = append(domains, Domain{Name: Elsewhere, Nodes: others, Obstacles: []string{text.Count(others, "node") + " " + why}})
	}
	return domains, nearest, nil
}

type division struct {
	name  string
	nodes []int
}

// divide splits nodes by the widest level that tells them apart, in the order of the domains' names.
func (s *surveyor) divide(nodes *topology.NodeSet) []division {
	var byDomain map[*topology.Domain][]int
	for level := 0; level < len(s.tree.Levels) && len(byDomain) < 2; level++ {
		byDomain = map[*topology.Domain][]int{}
		for node := range nodes.All() {
			d := s.tree.Leaf(node).At(level)
			byDomain[d] = append(byDomain[d], node)
		}
	}
	var divisions []division
	for d, members := range byDomain {
		divisions = append(divisions, division{s.tree.Describe(d), members})
	}
	slices.SortFunc(divisions, func(a, b division) int { return cmp.Or(cmp.Compare(a.name, b.name), a.nodes[0]-b.nodes[0]) })
	return divisions
}

// judge sums up one domain, and returns its allowed node that comes nearest to a fit without being one.
func (s *surveyor) judge(name string, nodes []int) (domain Domain, closest *place) {
	domain = Domain{Name: name, Nodes: len(nodes)}
	var capped []survival.Refusal
	alike := map[string][]*place{}
	for _, node := range nodes {
		if decision := s.attempt.Decision; decision != nil && !decision.Ranking.Allows(node) {
			capped = append(capped, decision.Ranking.Why(node))
		} else if status := s.filter(node); status.IsSuccess() {
			domain.Room++
		} else {
			p := s.measure(s.fleet.Node(node), status)
			alike[p.kinds()] = append(alike[p.kinds()], p)
		}
	}
	domain.Obstacles = s.describeCaps(name, capped)
	for _, kinds := range slices.Sorted(maps.Keys(alike)) {
		best := slices.MinFunc(alike[kinds], (*place).compare)
		if closest == nil || best.compare(closest) < 0 {
			closest = best
		}
		where := "node " + best.node
		if n := len(alike[kinds]); n > 1 {
			where = text.Count(n, "node") + ", at best " + best.node
		}
		domain.Obstacles = append(domain.Obstacles, strings.TrimPrefix(where+": "+best.facts(), name+": "))
	}
	return domain, closest
}

// describeCaps words the first few different refusals of the survival rule in one domain.
func (s *surveyor) describeCaps(within string, refusals []survival.Refusal) []string {
	const mostListed = 2
	var texts []string
	unlisted := 0
	for _, refusal := range refusals {
		switch text := s.attempt.Problem().Cap(refusal).Within(within); {
		case slices.Contains(texts, text):
		case len(texts) < mostListed:
			texts = append(texts, text)
		default:
			unlisted++
		}
	}
	if unlisted > 0 {
		texts = append(texts, "the caps rule out "+text.Count(unlisted, "more node"))
	}
	return texts
}
