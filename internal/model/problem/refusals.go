package problem

import (
	"iter"
	"slices"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
)

// Summary is what a filter says of a node that the survival rule refuses. It costs less than Cap.
func (p *Problem) Summary(why survival.Exclusion) string {
	level := ""
	if why.Full != nil {
		level = p.levelName(why.Full.Level)
	}
	return refusal.SummaryOfCap(why.Missing, level)
}

// Cap gives the names and numbers of one refusal by the survival rule.
func (p *Problem) Cap(why survival.Exclusion) refusal.Cap {
	switch {
	case why.Missing != "":
		return refusal.Cap{MissingLabel: why.Missing, Policy: p.Policy.SurviveFrom}
	case why.Full == nil:
		return refusal.Cap{}
	default:
		return refusal.Cap{
			Domain: p.Survival.Tree.Describe(why.Full),
			Level:  p.levelName(why.Full.Level),
			Share:  p.share(why.Group, why.Occupants),
			Needed: p.Needed(why.Group),
		}
	}
}

// Caps sums up why the subject may not take some nodes: the first few full domains, and each other reason once.
func (p *Problem) Caps(ranking *survival.Ranking, nodes iter.Seq[int]) []refusal.Cap {
	type reason struct {
		missing string
		full    *topology.Domain
	}
	var caps []refusal.Cap
	seen := map[reason]bool{}
	fullDomains := 0
	for node := range nodes {
		why := ranking.Why(node)
		key := reason{missing: why.Missing, full: why.Full}
		if seen[key] {
			continue
		}
		if why.Full != nil {
			if fullDomains == text.MostListed {
				continue
			}
			fullDomains++
		}
		seen[key] = true
		caps = append(caps, p.Cap(why))
	}
	return caps
}

// Capped returns the eligible nodes that a ranking does not allow.
func Capped(ranking *survival.Ranking) *topology.NodeSet {
	return ranking.Nodes().Where(func(node int) bool { return !ranking.Allows(node) })
}

// Room says where a member needs room: in the allowed domains of the widest level at which the caps rule any out.
func (p *Problem) Room(ranking *survival.Ranking) refusal.Room {
	eligible := ranking.Nodes()
	allowed := eligible.Where(ranking.Allows)
	if eligible.Len() == 0 {
		return refusal.Room{Where: refusal.NoneEligible}
	}
	if allowed.Len() == 0 && p.Policy.Survive != "" {
		return refusal.Room{Where: refusal.InNewDomain, Survive: p.Policy.Survive}
	}

	tree := p.Survival.Tree
	for level := range tree.Levels {
		open := p.domainsOf(allowed, level)
		if len(open) == 0 || len(open) == len(p.domainsOf(eligible, level)) {
			continue
		}
		room := refusal.Room{Where: refusal.InDomains}
		if p.levelName(level) == "node" {
			room.Where = refusal.OnNodes
			open = p.domainsOf(allowed.Where(p.Fleet.Exists), level)
		}
		if len(open) == 0 {
			continue
		}
		for _, domain := range open[:min(len(open), text.MostListed)] {
			room.Places = append(room.Places, tree.Describe(domain))
		}
		return room
	}
	return refusal.Room{Where: refusal.Anywhere}
}

// OpenDomains returns the widest domains in which the caps would allow the subject a new node, wherever in them it is. That
// is the root if they rule out no domain. They are in the order of their first node.
func (p *Problem) OpenDomains(ranking *survival.Ranking) []*topology.Domain {
	tree := p.Survival.Tree
	// A new node is a new leaf, so what counts is whether the domain just around a leaf has any node that is allowed.
	hasAllowed := make([]bool, len(tree.Domains))
	for node := range ranking.Nodes().All() {
		around := tree.Leaf(node).Parent
		hasAllowed[around.ID] = hasAllowed[around.ID] || ranking.Allows(node)
	}
	partlyClosed := make([]bool, len(tree.Domains))
	for node := range ranking.Nodes().All() {
		around := tree.Leaf(node).Parent
		for d := around; d != nil && !hasAllowed[around.ID]; d = d.Parent {
			partlyClosed[d.ID] = true
		}
	}

	var open []*topology.Domain
	listed := make([]bool, len(tree.Domains))
	for node := range ranking.Nodes().All() {
		d := tree.Leaf(node).Parent
		for !d.IsRoot() && !partlyClosed[d.Parent.ID] {
			d = d.Parent
		}
		if !partlyClosed[d.ID] && !listed[d.ID] {
			listed[d.ID] = true
			open = append(open, d)
		}
	}
	return open
}

// Divides reports whether a level's cap tells anything: the members can use several of its domains, or the policy says
// to survive it. A cap on the only region is merely the sum of the caps inside it.
func (p *Problem) Divides(level int) bool {
	tree := p.Survival.Tree
	strict := slices.Index(tree.Levels, p.Policy.Survive)
	if strict >= 0 && level >= strict {
		return true
	}
	var only *topology.Domain
	for _, member := range p.Survival.Members {
		anchor := member.At
		if anchor == nil && member.Nodes.Len() > 0 {
			anchor = tree.Reach(member.Nodes).Anchor
		}
		if anchor == nil {
			continue
		}
		if anchor.Level < level || (only != nil && only != anchor.At(level)) {
			return true
		}
		only = anchor.At(level)
	}
	return false
}

// domainsOf returns the domains of a level that have any of the nodes, in the order of their first node.
func (p *Problem) domainsOf(nodes *topology.NodeSet, level int) []*topology.Domain {
	var domains []*topology.Domain
	seen := map[*topology.Domain]bool{}
	for node := range nodes.All() {
		domain := p.Survival.Tree.Leaf(node).At(level)
		if !seen[domain] {
			seen[domain] = true
			domains = append(domains, domain)
		}
	}
	return domains
}

// share names the members of a group that one domain holds. occupants are indexes into Members.
func (p *Problem) share(group int, occupants []int) refusal.Share {
	share := refusal.Share{Size: p.Copies(group), Noun: p.Database.Noun(group)}
	for _, index := range occupants {
		member := p.Members[index]
		occupant := refusal.Occupant{Name: member.Title(), By: refusal.ByPlan}
		if member.Node != "" || index == p.Subject {
			occupant.By = refusal.ByPod
		} else if member.Pin.Pinned() {
			occupant.By = refusal.ByVolume
		}
		share.Occupants = append(share.Occupants, occupant)
	}
	return share
}

func (p *Problem) levelName(level int) string {
	return topology.LevelName(p.Survival.Tree.Levels[level])
}
