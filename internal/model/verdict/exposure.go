package verdict

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// mostExposed is how many domains of a level a report names for their groups, and again for their primaries.
const mostExposed = 3

// Exposure is what the loss of one domain would do.
type Exposure struct {
	Domain `json:",inline"`
	// Key is the level's label.
	Key string `json:"key"`
	// Down counts the groups that would lose quorum, and Degraded those that would lose members and are known to keep it.
	Down      int `json:"down"`
	Degraded  int `json:"degraded"`
	Primaries int `json:"primaries"`

	// Value is the label's value, and Hits are the groups that are counted.
	Value string `json:"-"`
	Hits  []Hit  `json:"-"`
	// Children leave out a level that no node carries, or that has one domain.
	Children []*Exposure `json:"-"`
}

// Hit is what the loss of a domain does to one group.
type Hit struct {
	// Group is an index into the groups that [Judge.Expose] was given.
	Group int
	AfterLoss
}

// Expose works out the loss of every domain of the default levels, at a cost that follows the members.
func (j *Judge) Expose(groups []*Group) *Exposure {
	tree := j.tree(policy.Resolve(nil, j.DefaultPolicy(berth.SchedulerName), policy.Operator{}, nil).Levels)
	root, byDomain := outline(tree)
	held := make([]int, len(tree.Domains))
	for index, g := range groups {
		var touched []*topology.Domain
		for _, m := range g.Members {
			if m.State != Ready {
				continue
			}
			for d := tree.Leaf(m.node); d.Level >= 0; d = d.Parent {
				if byDomain[d.ID] == nil {
					continue
				}
				if held[d.ID]++; held[d.ID] == 1 {
					touched = append(touched, d)
				}
				if m.Primary {
					byDomain[d.ID].Primaries++
				}
			}
		}
		for _, d := range touched {
			left := g.Ready - held[d.ID]
			needed := g.neededWithout(func(node int) bool { return d.Contains(tree.Leaf(node)) })
			effect := g.effect(left, needed)
			if g.doubtful(left, j.unlabelled(g, tree, d), needed) {
				effect = Doubtful
			}
			byDomain[d.ID].add(Hit{index, AfterLoss{effect, left}})
			held[d.ID] = 0
		}
	}
	return root
}

// unlabelled counts a group's ready members that seem to be outside a domain, on nodes that may really be in it.
func (j *Judge) unlabelled(g *Group, tree *topology.Tree, d *topology.Domain) (count int) {
	key := tree.Levels[d.Level]
	if key == v1.LabelHostname {
		return 0
	}
	for _, m := range g.Members {
		if m.State != Ready {
			continue
		}
		if at := tree.Leaf(m.node).At(d.Level); at != d && at.Unknown && j.Fleet.Node(m.node).Labels[key] == "" {
			count++
		}
	}
	return count
}

func (e *Exposure) add(hit Hit) {
	switch hit.Effect {
	case Down:
		e.Down++
	case Degraded:
		e.Degraded++
	}
	e.Hits = append(e.Hits, hit)
}

// outline returns the exposures of a tree's domains, as a tree and by ID.
func outline(tree *topology.Tree) (*Exposure, []*Exposure) {
	count, carried := make([]int, len(tree.Levels)), make([]bool, len(tree.Levels))
	for _, d := range tree.Domains[1:] {
		count[d.Level]++
		carried[d.Level] = carried[d.Level] || d.Value != ""
	}
	byDomain := make([]*Exposure, len(tree.Domains))
	byDomain[0] = &Exposure{}
	for _, d := range tree.Domains[1:] {
		if !carried[d.Level] || count[d.Level] == 1 && len(d.Children) > 0 {
			continue
		}
		byDomain[d.ID] = &Exposure{Domain: domainOf(tree, d), Key: tree.Levels[d.Level], Value: d.Value}
		parent := d.Parent
		for byDomain[parent.ID] == nil {
			parent = parent.Parent
		}
		byDomain[parent.ID].Children = append(byDomain[parent.ID].Children, byDomain[d.ID])
	}
	for _, e := range byDomain {
		if e != nil {
			slices.SortStableFunc(e.Children, func(a, b *Exposure) int { return cmp.Compare(a.Value, b.Value) })
		}
	}
	return byDomain[0], byDomain
}

// Worst returns, level by level, the domains that would take the most groups down, and those with the most primaries.
func (e *Exposure) Worst() []*Exposure {
	worst := []*Exposure{}
	for level := slices.Clone(e.Children); len(level) > 0; {
		var next []*Exposure
		for _, d := range level {
			next = append(next, d.Children...)
		}
		start := len(worst)
		for _, measure := range []func(*Exposure) int{func(d *Exposure) int { return d.Down }, func(d *Exposure) int { return d.Primaries }} {
			slices.SortStableFunc(level, func(a, b *Exposure) int { return cmp.Compare(measure(b), measure(a)) })
			for _, d := range level[:min(len(level), mostExposed)] {
				if measure(d) > 0 && !slices.Contains(worst[start:], d) {
					worst = append(worst, d)
				}
			}
		}
		level = next
	}
	return worst
}
