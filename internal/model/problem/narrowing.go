package problem

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// A Problem begins with the nodes that match each member's own constraints. This file changes those for the members without
// data: Narrow takes away the nodes that cannot serve, and Expect adds those that may come. Each returns a new Problem.

// Surroundings are what makes a node unable to serve a member, though it matches the member's constraints.
type Surroundings struct {
	Neighbourhood
	Classes Classes
	// Unserved returns the nodes that cannot have a volume of a class.
	Unserved func(*storagev1.StorageClass) *topology.NodeSet
	// AtSources, if set, returns those of the nodes on which the claims that are clones can be made.
	AtSources func([]*v1.PersistentVolumeClaim, *topology.Fleet, *topology.NodeSet) *topology.NodeSet
}

// isOpen reports whether a member's place is still to be chosen.
func isOpen(member *group.Member) bool {
	return member.Node == "" && !member.Returns()
}

// withNodes returns a copy in which each member whose place is open has the nodes that change gives for it. Members that
// are alike share one call.
func (p *Problem) withNodes(change func(index int, nodes *topology.NodeSet) *topology.NodeSet) *Problem {
	type kind struct {
		pod   *v1.Pod
		nodes *topology.NodeSet
		// sources are the claims that theirs are clones of.
		sources string
	}
	known := map[kind]*topology.NodeSet{}
	changed := *p
	changed.Survival.Members = slices.Clone(p.Survival.Members)
	guides := p.guides()
	for i, member := range p.Members {
		if !isOpen(member) {
			continue
		}
		k := kind{pod: guides[i], nodes: p.Survival.Members[i].Nodes}
		for _, claim := range p.Models[i].Claims {
			k.sources += storage.CloneOf(claim)
		}
		if _, done := known[k]; !done {
			known[k] = change(i, k.nodes)
		}
		changed.Survival.Members[i].Nodes = known[k]
	}
	changed.rehearse()
	return &changed
}

// guides returns, for each member, the pod whose rules it is taken to have. The pods of one revision of a StatefulSet have
// the same, so that a large set costs one pass over its neighbours.
func (p *Problem) guides() []*v1.Pod {
	type revision struct{ set, hash string }
	first := map[revision]*v1.Pod{}
	guides := make([]*v1.Pod, len(p.Members))
	for i, member := range p.Members {
		pod := p.Models[i].Pod
		guides[i] = pod
		if member.StatefulSet() == nil || i == p.Subject || pod == nil {
			continue
		}
		r := revision{set: member.StatefulSet().Name, hash: pod.Labels[appsv1.ControllerRevisionHashLabelKey]}
		if first[r] == nil {
			first[r] = pod
		}
		guides[i] = first[r]
	}
	return guides
}

// Narrow takes away the nodes that cannot serve. planned has the node of each member that has a seat in a plan. A member
// that would be left with no node keeps all, so that the filters say what is in its way.
func (p *Problem) Narrow(s Surroundings, planned map[string]string) *Problem {
	siblings := p.siblings(planned)
	ruled := *p
	if isOpen(p.Members[p.Subject]) && hasSiblingRules(p.Models[p.Subject].Pod) {
		ruled.rules = p.siblingRules(s.Neighbourhood)
	}
	return ruled.withNodes(func(index int, nodes *topology.NodeSet) *topology.NodeSet {
		narrowed := s.Narrow(p.Fleet, p.Models[index], siblings, nodes)
		if narrowed.Len() == 0 {
			return nodes
		}
		return narrowed
	})
}

// Narrow returns those of the nodes that can serve a model, whose group has the given members in their places.
func (s Surroundings) Narrow(fleet *topology.Fleet, model group.Model, siblings []Neighbour, nodes *topology.NodeSet) *topology.NodeSet {
	for _, class := range newClasses(s.Classes, model) {
		nodes = without(fleet, nodes, s.Unserved(class))
	}
	if s.AtSources != nil {
		nodes = s.AtSources(model.Claims, fleet, nodes)
	}
	return s.CompanyOf(model.Pod, siblings).Narrow(fleet, nodes)
}

// without takes away nodes that cannot have a volume. Where that leaves a zone with none that exists, its expected nodes go
// too, since they would be like the others.
func without(fleet *topology.Fleet, nodes, unserved *topology.NodeSet) *topology.NodeSet {
	if unserved.Len() == 0 {
		return nodes
	}
	zoneOf := func(node int) string { return fleet.Node(node).Labels[v1.LabelTopologyZone] }
	served := map[string]bool{}
	for node := range nodes.All() {
		if fleet.Exists(node) {
			served[zoneOf(node)] = served[zoneOf(node)] || !unserved.Has(node)
		}
	}
	return fleet.Intern(nodes.Where(func(node int) bool {
		isServed, hasNodes := served[zoneOf(node)]
		return !unserved.Has(node) && (isServed || !hasNodes)
	}))
}

// newClasses returns the classes in which a model is still to get a volume.
func newClasses(classes Classes, model group.Model) []*storagev1.StorageClass {
	var found []*storagev1.StorageClass
	for _, claim := range model.Claims {
		class := classes.Class(volume.GetPersistentVolumeClaimClass(claim))
		if class != nil && storage.Unplaced(claim) && !slices.Contains(found, class) {
			found = append(found, class)
		}
	}
	return found
}

// siblings returns the other members that are on a node, will return to one, or have a seat on one.
func (p *Problem) siblings(planned map[string]string) []Neighbour {
	var siblings []Neighbour
	compiled := map[*v1.Pod]Neighbour{}
	for i, member := range p.Members {
		pod := p.Models[i].Pod
		node, placed := p.Fleet.Index(cmp.Or(member.Node, member.Pin.Node, planned[member.Name]))
		if !placed || pod == nil || i == p.Subject {
			continue
		}
		if _, known := compiled[pod]; !known {
			compiled[pod] = NewNeighbour(pod, nil)
		}
		sibling := compiled[pod]
		sibling.Node = p.Fleet.Node(node)
		sibling.planned = isOpen(member)
		siblings = append(siblings, sibling)
	}
	return siblings
}

// Cells returns the sets of nodes, one of which the subject will confine its group to by its own affinity. It returns none
// for a subject that does not decide that.
func (p *Problem) Cells(s Surroundings, planned map[string]string) []*topology.NodeSet {
	pod := p.Models[p.Subject].Pod
	if len(fwk.GetPodAffinityTerms(pod.Spec.Affinity)) == 0 || !isOpen(p.Members[p.Subject]) {
		return nil
	}
	company := s.CompanyOf(pod, p.siblings(planned))
	if !company.First {
		return nil
	}
	return company.Cells(p.Fleet, p.Survival.Members[p.Subject].Nodes)
}

// Within confines the members that have required affinity to one cell.
func (p *Problem) Within(cell *topology.NodeSet) *Problem {
	return p.withNodes(func(index int, nodes *topology.NodeSet) *topology.NodeSet {
		if len(fwk.GetPodAffinityTerms(p.Models[index].Pod.Spec.Affinity)) == 0 {
			return nodes
		}
		return p.Fleet.Intern(nodes.Intersect(cell))
	})
}

// Outlook returns the expected nodes on which a member could run.
func (p *Problem) Outlook(prospects *prospect.Prospects, classes Classes, index int) prospect.Outlook {
	return prospects.For(p.Models[index].Pod, newClasses(classes, p.Models[index]))
}

// Expect adds those of the nodes that may come that pick chooses. The Problem must be on the prospects' fleet.
func (p *Problem) Expect(prospects *prospect.Prospects, classes Classes, pick func(prospect.Outlook) *topology.NodeSet) *Problem {
	return p.withNodes(func(index int, nodes *topology.NodeSet) *topology.NodeSet {
		// A volume that all members share keeps them where it is.
		if nodes.Len() < p.Fleet.Eligible(p.Models[index].Pod, nil).Len() && len(p.Members[index].Shared) > 0 {
			return nodes
		}
		return p.Fleet.Intern(nodes.Union(pick(p.Outlook(prospects, classes, index))))
	})
}
