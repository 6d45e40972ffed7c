package problem

import (
	"iter"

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
		return refusal.Cap{MissingLabel: why.Missing, Policy: p.Policy.Name}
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
		}
		for _, domain := range open[:min(len(open), text.MostListed)] {
			room.Places = append(room.Places, tree.Describe(domain))
		}
		return room
	}
	return refusal.Room{Where: refusal.Anywhere}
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
	share := refusal.Share{Size: p.Size(group), Noun: "members"}
	hasSeveralGroups := p.Database.GroupName(group) != p.Database.Key.Name
	if hasSeveralGroups {
		share.Noun = p.Database.Recogniser.Groups[group].Name
	}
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
