package explain

import (
	"cmp"
	"context"
	"maps"
	"slices"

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

// mostCapsListed bounds the different refusals of the survival rule that one domain lists.
const mostCapsListed = 2

// surveyor asks every node about the pod of one attempt. It knows a node by its index in the fleet.
type surveyor struct {
	sim     *simulate.Simulation
	attempt *simulate.Attempt
	fleet   *topology.Fleet
	// filter runs every filter but the survival rule on one node.
	filter func(node int) *fwk.Status
}

// survey judges every node, and sums up by the widest level that has several domains. It also returns the node that
// comes nearest to a fit in a domain without room, or nil.
func survey(ctx context.Context, sim *simulate.Simulation, attempt *simulate.Attempt) (domains []Domain, nearest *place, err error) {
	filter, err := sim.Probe(ctx, attempt)
	if err != nil {
		return nil, nil, err
	}
	s := &surveyor{sim: sim, attempt: attempt, fleet: sim.Cluster.Fleet(), filter: filter}
	pin := pinOf(sim, attempt.Pod)
	tree, eligible := s.scope(pin)

	for _, part := range divide(tree, eligible) {
		domain, closest := s.judge(part)
		domains = append(domains, domain)
		if domain.Room == 0 {
			nearest = nearer(nearest, closest)
		}
	}
	if others := s.fleet.Len() - eligible.Len(); others > 0 {
		domains = append(domains, elsewhere(others, pin))
	}
	return domains, nearest, nil
}

// scope returns the pod's failure domains, and the nodes that it could use if they had room. For a member, the planner has
// worked out both.
func (s *surveyor) scope(pin group.Pin) (tree *topology.Tree, eligible *topology.NodeSet) {
	if decision := s.attempt.Decision; decision != nil {
		return decision.Problem.Survival.Tree, decision.Ranking.Nodes()
	}
	tree = s.fleet.Tree(topology.DefaultLevels())
	if pin.Pinned() {
		return tree, pin.Nodes
	}
	model := group.Model{Pod: s.attempt.Pod, Claims: s.attempt.Candidate().Storage.Claims}
	return tree, problem.NewEligibility(s.fleet, s.sim.Cluster).Of(model)
}

// elsewhere sums up the nodes that are not eligible.
func elsewhere(nodes int, pin group.Pin) Domain {
	why := "ruled out by its node selector, affinity, tolerations or storage classes"
	if pin.Pinned() {
		why = "out of reach of its volume"
	}
	return Domain{Name: Elsewhere, Nodes: nodes, Obstacles: []string{text.Count(nodes, "node") + " " + why}}
}

// division is the eligible nodes of one domain. There is at least one.
type division struct {
	name  string
	nodes []int
}

// divide splits nodes by the widest level that tells them apart, in the order of the domains' names. Nodes in zones a and
// b are split by zone, and nodes that are all in zone a by rack or, failing that, one by one.
func divide(tree *topology.Tree, nodes *topology.NodeSet) []division {
	var byDomain map[*topology.Domain][]int
	for level := range tree.Levels {
		byDomain = map[*topology.Domain][]int{}
		for node := range nodes.All() {
			domain := tree.Leaf(node).At(level)
			byDomain[domain] = append(byDomain[domain], node)
		}
		if len(byDomain) > 1 {
			break
		}
	}

	var divisions []division
	for domain, within := range byDomain {
		divisions = append(divisions, division{name: tree.Describe(domain), nodes: within})
	}
	// Two domains can have one name, and then their first nodes keep the order the same from run to run.
	slices.SortFunc(divisions, func(a, b division) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.nodes[0], b.nodes[0]))
	})
	return divisions
}

// judge sums up one domain. It also returns the node that comes nearest to a fit without being one, among those that the
// caps allow, or nil.
func (s *surveyor) judge(part division) (domain Domain, closest *place) {
	domain = Domain{Name: part.name, Nodes: len(part.nodes)}
	decision := s.attempt.Decision
	var capped []survival.Exclusion
	// Nodes whose obstacles differ only in their numbers share a line.
	alike := map[string][]*place{}
	for _, node := range part.nodes {
		if decision != nil && !decision.Ranking.Allows(node) {
			capped = append(capped, decision.Ranking.Why(node))
			continue
		}
		status := s.filter(node)
		if status.IsSuccess() {
			domain.Room++
			continue
		}
		refused := s.measure(s.fleet.Node(node), status)
		kinds := refused.kinds()
		alike[kinds] = append(alike[kinds], refused)
	}

	domain.Obstacles = s.describeCaps(part.name, capped)
	for _, kinds := range slices.Sorted(maps.Keys(alike)) {
		best := slices.MinFunc(alike[kinds], (*place).compare)
		closest = nearer(closest, best)
		domain.Obstacles = append(domain.Obstacles, describeAlike(part.name, best, len(alike[kinds])))
	}
	return domain, closest
}

// describeAlike gives "2 nodes, at best n4: 3 cpu needed, 2 free", for so many nodes of one domain.
func describeAlike(domain string, best *place, nodes int) string {
	if nodes > 1 {
		return text.Count(nodes, "node") + ", at best " + best.node + ": " + best.facts()
	}
	node := "node " + best.node
	if node == domain {
		return best.facts() // The domain is this very node, and its name is shown already.
	}
	return node + ": " + best.facts()
}

// describeCaps words the first few different refusals of the survival rule in one domain. There is one refusal for each
// node that the rule refuses.
func (s *surveyor) describeCaps(domain string, refusals []survival.Exclusion) []string {
	var lines []string
	unlisted := 0
	for _, why := range refusals {
		line := s.attempt.Problem().Cap(why).Within(domain)
		if slices.Contains(lines, line) {
			continue
		}
		if len(lines) < mostCapsListed {
			lines = append(lines, line)
		} else {
			unlisted++
		}
	}
	if unlisted > 0 {
		lines = append(lines, "the caps rule out "+text.Count(unlisted, "more node"))
	}
	return lines
}
