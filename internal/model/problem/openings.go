package problem

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// Openings says in which domains a new host would take a member. A site is the narrowest domain that such a host would
// share with nodes that exist or are expected: a rack, or a zone without racks.
type Openings struct {
	problem *Problem
	tree    *topology.Tree
	reach   *topology.Reach
	// sites are those of the member's nodes, each with one of them.
	sites []site
	// closed has the domains in which no new host would do.
	closed map[*topology.Domain]bool
	// Confined is true if a domain that has none of the member's nodes is no use either.
	Confined bool
}

type site struct {
	domain *topology.Domain
	node   int
}

// Openings returns where the caps allow a new host for the member of a ranking, which must have nodes.
func (p *Problem) Openings(ranking *survival.Ranking) *Openings {
	tree := p.Survival.Tree
	o := &Openings{problem: p, tree: tree, reach: tree.Reach(ranking.Nodes()), closed: map[*topology.Domain]bool{}}
	nodesOf := map[*topology.Domain][]int{}
	for node := range ranking.Nodes().All() {
		around := o.siteOf(node)
		if len(nodesOf[around]) == 0 {
			o.sites = append(o.sites, site{domain: around, node: node})
		}
		nodesOf[around] = append(nodesOf[around], node)
	}
	for _, s := range o.sites {
		if obstacle := o.obstacleIn(s.domain, nodesOf[s.domain], ranking); obstacle != nil {
			o.closed[obstacle] = true
		}
	}
	return o
}

// obstacleIn goes by the member's nodes in a site. It returns the site or a domain around it in which no new host would do, or
// nil if one in the site would.
func (o *Openings) obstacleIn(around *topology.Domain, nodes []int, ranking *survival.Ranking) *topology.Domain {
	if slices.ContainsFunc(nodes, ranking.Allows) {
		return nil
	}
	for _, node := range nodes {
		full := ranking.Why(node).Full
		if full == nil {
			// The node lacks a label, or a sibling with fewer places needs it. If that needs only the host, the site opens
			// once the sibling is there.
			return around
		}
		if !o.isHost(full) {
			return full
		}
	}
	return nil // Only the hosts themselves are full.
}

func (o *Openings) isHost(d *topology.Domain) bool {
	return !d.IsRoot() && o.problem.Fleet.NamesNode(o.tree.Levels[d.Level])
}

// siteOf passes over the levels that a node has no label for, where that is so of all the nodes around it.
func (o *Openings) siteOf(node int) *topology.Domain {
	d := o.tree.Leaf(node)
	for o.isHost(d) || (!d.IsRoot() && d.Value == "" && len(d.Parent.Children) == 1) {
		d = d.Parent
	}
	return d
}

func (o *Openings) isClosed(d *topology.Domain) bool {
	return d != nil && (o.closed[d] || o.isClosed(d.Parent))
}

// CloseWhere closes the open sites that refuses rules out. That is given one node of each. CloseWhere reports whether it has
// closed all that were left.
func (o *Openings) CloseWhere(refuses func(node int) bool) (closedAll bool) {
	open := slices.DeleteFunc(slices.Clone(o.sites), func(s site) bool { return o.isClosed(s.domain) })
	refused := slices.DeleteFunc(slices.Clone(open), func(s site) bool { return !refuses(s.node) })
	for _, s := range refused {
		o.closed[s.domain] = true
	}
	return len(refused) > 0 && len(refused) == len(open)
}

// Selector returns the labels of a new host that would do.
func (o *Openings) Selector() demand.Selector {
	if o.closed[o.tree.Root()] {
		return nil
	}
	return o.within(o.tree.Root())
}

// within returns the selector for the inside of a domain that is not closed.
//
// It rules out zones and regions by name, so that one without a node so far is allowed. Of any other label it lists the
// open values. Karpenter would meet a NotIn there by making up a value, which Berth would then take for a new rack.
func (o *Openings) within(d *topology.Domain) demand.Selector {
	parts := slices.DeleteFunc(slices.Clone(d.Children), func(part *topology.Domain) bool { return o.isHost(part) || !o.reach.Has(part) })
	if len(parts) == 0 {
		return demand.Anywhere()
	}
	key := o.tree.Levels[parts[0].Level]
	mayBeNew := !o.Confined && (key == v1.LabelTopologyZone || key == v1.LabelTopologyRegion)
	mustBeKnown := !mayBeNew && (o.Confined || key == o.problem.Policy.Survive)
	onlyPassesOn := len(parts) == 1 && !o.closed[parts[0]] && (parts[0].Value == "" || !mustBeKnown)
	if onlyPassesOn {
		return o.within(parts[0])
	}

	var free, limited []string
	var partly demand.Selector
	for _, part := range parts {
		if part.Value == "" || part.Assumed() {
			continue
		}
		var inside demand.Selector
		if !o.closed[part] {
			inside = o.within(part)
		}
		if inside.Affinity() == nil {
			free = append(free, part.Value)
			continue
		}
		limited = append(limited, part.Value)
		partly = append(partly, demand.AllOf(demand.Selector{{demand.In(key, part.Value)}}, inside)...)
	}
	slices.Sort(free)
	slices.Sort(limited)

	switch {
	case len(limited) == 0 && !mustBeKnown:
		return demand.Anywhere()
	case mayBeNew:
		return append(partly, demand.Term{demand.NotIn(key, limited...)})
	case len(free) > 0:
		return append(partly, demand.Term{demand.In(key, free...)})
	default:
		return partly
	}
}

// Spread returns how a rule's caps divide the new nodes of the member's groups, or nil if they do so only by host.
func (o *Openings) Spread(rule *survival.Rule, member int) *demand.Spread {
	p := o.problem
	var spread *demand.Spread
	for level, key := range o.tree.Levels {
		limit := p.tightestCap(rule, member, level)
		isBinding := limit > 0 && !p.Fleet.NamesNode(key) && p.Divides(level)
		switch {
		case !isBinding:
		case spread == nil:
			spread = o.spreadOver(level)
			spread.Cap = limit
		case limit < spread.Cap:
			spread.Cap = 0 // A narrower domain is full first.
		}
	}
	countsMembers := len(p.Survival.Groups) == 1 && p.Survival.Copied == 0
	if spread != nil && !countsMembers {
		spread.Cap = 0
	}
	return spread
}

func (o *Openings) spreadOver(level int) *demand.Spread {
	spread := &demand.Spread{Key: o.tree.Levels[level]}
	seen := map[*topology.Domain]bool{}
	for _, s := range o.sites {
		d := o.tree.Leaf(s.node).At(level)
		if seen[d] || o.isClosed(s.domain) {
			continue
		}
		seen[d] = true
		if d.Value == "" || d.Assumed() {
			spread.Unnamed++
		} else {
			spread.Open = append(spread.Open, d.Value)
		}
	}
	slices.Sort(spread.Open)
	spread.Open = slices.Compact(spread.Open)
	spread.Open = spread.Open[:min(len(spread.Open), demand.MostListed)]
	spread.Unnamed = min(spread.Unnamed, demand.MostListed)
	if len(seen) == 0 {
		spread.Unnamed = 1 // Only a domain that nothing tells of can help.
	}
	return spread
}

// tightestCap returns the least of the caps of a member's groups at a level, or 0 if none has one.
func (p *Problem) tightestCap(rule *survival.Rule, member, level int) int {
	tightest := 0
	for g := range p.Members[member].Groups.All() {
		if limit := rule.Cap(g, level); limit > 0 && (tightest == 0 || limit < tightest) {
			tightest = limit
		}
	}
	return tightest
}
