package problem

import (
	"slices"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The survival rule knows where each member may go, but not that one member's place can bar the next one's. Five members
// that must not share a node, on four nodes in zone a and one in b, would get a cap of 3 for a zone and never all be placed.
//
// So a group that has sibling rules is rehearsed: its new members are put, one by one, on the emptiest node that those
// rules allow, however full or ill the nodes are. No cap is tighter than the layout that results. That layout then keeps
// the caps and the rules alike, so there is always a node for the subject that both allow.

// mostRehearsed bounds the work for a large group. Each cycle rehearses again, from the members that are placed by then.
const mostRehearsed = 64

// rehearsal is a layout in the making.
type rehearsal struct {
	tree  *topology.Tree
	rules []siblingRule
	// target is the cap that the group would like at every level.
	target int
	// members counts the group's members by the IDs of domains, and fullest by level, in the known domains.
	members []int
	fullest [topology.MaxLevels]int
}

// rehearse sets the least caps of the subject's group.
func (p *Problem) rehearse() {
	g := p.Group()
	if len(p.rules) == 0 || p.Survival.Copied.Has(g) {
		return
	}
	tree := p.Survival.Tree
	r := &rehearsal{tree: tree, rules: slices.Clone(p.rules), target: p.target(g), members: make([]int, len(tree.Domains))}
	for i := range r.rules {
		r.rules[i].counts = slices.Clone(r.rules[i].counts)
	}

	nodes := p.Survival.Members[p.Subject].Nodes
	alike := 0
	for i, member := range p.Survival.Members {
		switch {
		case !member.Groups.Has(g):
		case member.At != nil:
			r.occupy(member.At)
		case member.Pinned:
			r.occupy(r.tree.Reach(member.Nodes).Anchor)
		case isOpen(p.Members[i]) && member.Nodes.Equal(nodes) && p.Models[i].Pod != nil && hasSiblingRules(p.Models[i].Pod):
			alike++
		}
	}
	for range min(alike, mostRehearsed) {
		node, found := r.emptiest(nodes)
		if !found {
			break
		}
		r.place(node)
	}
	p.Survival.LeastCaps = map[int][topology.MaxLevels]int{g: r.fullest}
}

// target returns the most members that a group can lose at once. A Sharded one only wants to be even.
func (p *Problem) target(g int) int {
	size := p.Size(g)
	if p.Survival.Groups[g] == berth.QuorumSharded {
		return size
	}
	return max(min((size-1)/2, size-p.Needed(g)), 1)
}

// occupy counts a member in a domain, which may be nil, and in those around it.
func (r *rehearsal) occupy(domain *topology.Domain) {
	for d := domain; d != nil && !d.IsRoot(); d = d.Parent {
		r.members[d.ID]++
		if !d.Unknown {
			r.fullest[d.Level] = max(r.fullest[d.Level], r.members[d.ID])
		}
	}
}

func (r *rehearsal) place(node int) {
	r.occupy(r.tree.Leaf(node))
	for i := range r.rules {
		r.rules[i].add(node, r.rules[i].step)
	}
}

// emptiest returns the least crowded of the nodes that the rules allow.
func (r *rehearsal) emptiest(nodes *topology.NodeSet) (best int, found bool) {
	leasts := make([]int, len(r.rules))
	for i := range r.rules {
		leasts[i] = r.rules[i].least()
	}
	var bestCrowding crowding
	for node := range nodes.All() {
		if !r.allows(node, leasts) {
			continue
		}
		c := r.crowding(node)
		if !found || slices.Compare(c[:], bestCrowding[:]) < 0 {
			best = node
			bestCrowding = c
			found = true
		}
	}
	return best, found
}

func (r *rehearsal) allows(node int, leasts []int) bool {
	for i := range r.rules {
		if !r.rules[i].allows(node, leasts[i]) {
			return false
		}
	}
	return true
}

// crowding orders nodes as caps are fixed: first by the number of levels at which a member there would exceed the target,
// and then by the members in the node's domains, widest first.
type crowding [1 + topology.MaxLevels]int

func (r *rehearsal) crowding(node int) crowding {
	var c crowding
	for d := r.tree.Leaf(node); !d.IsRoot(); d = d.Parent {
		c[1+d.Level] = r.members[d.ID]
		if r.members[d.ID] >= r.target {
			c[0]++
		}
	}
	return c
}
