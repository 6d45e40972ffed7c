package problem

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// An awaited member may come back to its data, as when its Node object is gone for a minute. The subject may be its
// replacement, which must take its domain, or another member, which must leave that alone. No object says which, so the
// subject goes where it is right either way: the stricter of the two readings holds.
//
// Say that db-0 is in zone a, and the node of db-2 in zone c is gone. Without db-2, a rebuilt db-1 could take b or c. With
// it, only b, so db-2 counts. Now say that db-1 is in b, and the set grows. With db-2, the fourth member could take any
// zone. Without it, only c, so db-2 does not count.

// addAbsent completes a problem that has only the members that are certain to count.
func (p *Problem) addAbsent() {
	p.orderMembers()
	isPlacedAnew := !p.Database.Subject.Pin.Pinned()
	if !isPlacedAnew || !slices.ContainsFunc(p.Database.Members, p.Database.Awaited) {
		return
	}

	with := p.withAwaited()
	allowed := p.allowed()
	p.Doubt = p.doubt(allowed)
	if !p.awaitedCount(with.allowed(), allowed) {
		p.avoidAwaited()
		return
	}
	p.Members = with.Members
	p.Models = with.Models
	p.Subject = with.Subject
	p.Survival = with.Survival
}

// awaitedCount reports whether the awaited members count, given the nodes that the subject may take with and without them.
// The stricter reading leaves it fewer domains, at the widest level at which the two differ. If they contradict each other,
// the members that are certain come first.
func (p *Problem) awaitedCount(with, without *topology.NodeSet) bool {
	if with.Len() > 0 && with.Intersect(without).Len() == 0 {
		return false
	}
	for level := range p.Survival.Tree.Levels {
		more := len(p.domainsOf(with, level)) - len(p.domainsOf(without, level))
		if more != 0 {
			return more < 0
		}
	}
	return true
}

// avoidAwaited lets the volumes of awaited members that do not count break ties, as retained ones do.
func (p *Problem) avoidAwaited() {
	for _, member := range p.Database.Members {
		if p.Database.Awaited(member) && member.Pin.Nodes.Len() > 0 {
			retained := survival.Retained{Groups: member.Groups, In: p.Survival.Tree.Reach(member.Pin.Nodes).Anchor}
			p.Survival.Retained = append(p.Survival.Retained, retained)
		}
	}
}

// orderMembers tells the survival rule of the ordinals that have no member in the problem.
func (p *Problem) orderMembers() {
	for i, vacancies := range p.Database.Vacancies(p.Members) {
		p.Survival.Members[i].Vacancies = vacancies
	}
	p.Survival.Retained = nil
	for _, retained := range p.Database.Retained {
		p.Survival.Retained = append(p.Survival.Retained, survival.Retained{
			Groups: retained.Groups,
			Gap:    retained.OrdinalsAfter(p.Members),
			In:     p.Survival.Tree.Reach(retained.Pin.Nodes).Anchor,
		})
	}
}

// withAwaited returns a copy of the problem in which the awaited members count.
func (p *Problem) withAwaited() *Problem {
	with := *p
	with.Members = slices.Clone(p.Members)
	with.Models = slices.Clone(p.Models)
	with.Survival.Members = slices.Clone(p.Survival.Members)
	next := 0
	for _, member := range p.Database.Members {
		if p.Database.Awaited(member) {
			entry := survival.Member{Groups: member.Groups, Copy: member.Copy, Pinned: true, Nodes: p.heldBy(member)}
			with.Members = slices.Insert(with.Members, next, member)
			with.Models = slices.Insert(with.Models, next, p.Database.Models([]*group.Member{member})...)
			with.Survival.Members = slices.Insert(with.Survival.Members, next, entry)
		}
		if next < len(with.Members) && with.Members[next] == member {
			next++
		}
	}
	with.Subject = slices.Index(with.Members, p.Database.Subject)
	with.orderMembers()
	return &with
}

// heldBy returns the nodes that stand for an awaited member's place. For a node that is gone, those are the nodes of the
// narrowest domain around it that still has any. There are none if its zone has none, since it can then be in nobody's way.
func (p *Problem) heldBy(member *group.Member) *topology.NodeSet {
	if member.Pin.Gone == "" {
		return member.Pin.Nodes
	}
	var held *topology.NodeSet
	var path []v1.NodeSelectorRequirement
	for _, key := range p.Survival.Tree.Levels {
		value, known := member.Pin.Site[key]
		if !known {
			continue
		}
		path = append(path, v1.NodeSelectorRequirement{Key: key, Operator: v1.NodeSelectorOpIn, Values: []string{value}})
		nodes := p.Fleet.Matching(&v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: path}}})
		if nodes.Len() > 0 || key == v1.LabelTopologyZone {
			held = nodes
		}
	}
	return held
}

// allowed returns the nodes that keep the caps for the subject, even where those are only preferences.
func (p *Problem) allowed() *topology.NodeSet {
	required := p.Survival
	if required.Preferred {
		required.Preferred = false
		required.Survive = ""
	}
	ranking := survival.New(required).Rank(p.Subject)
	return ranking.Nodes().Where(ranking.Allows)
}

// doubt returns why the subject must wait, or nil. It must if it has a choice of zones, or of whatever the widest level with
// several domains is, and an awaited sibling may have been in any of them.
func (p *Problem) doubt(allowed *topology.NodeSet) refusal.Refusal {
	subject := p.Database.Subject
	unlocated := slices.IndexFunc(p.Database.Members, func(m *group.Member) bool {
		return p.Database.Awaited(m) && m.Pin.Gone != "" && m.Pin.Site == nil && m.Groups&subject.Groups != 0
	})
	if unlocated < 0 || p.Survival.Preferred || subject.HasData() {
		return nil
	}
	for level, key := range p.Survival.Tree.Levels {
		if len(p.domainsOf(p.Survival.Members[p.Subject].Nodes, level)) < 2 {
			continue
		}
		if key == v1.LabelHostname || len(p.domainsOf(allowed, level)) < 2 {
			return nil
		}
		member := p.Database.Members[unlocated]
		return refusal.SiteUnknown{Member: member.Name, Node: member.Pin.Gone, Claim: member.Pin.Claim.Name, Level: p.levelName(level)}
	}
	return nil
}
