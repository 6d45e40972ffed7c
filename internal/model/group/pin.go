package group

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/topology"
)

// Pin says where a member's data can be reached.
type Pin struct {
	// Claim is the claim that confines the member most, or nil if the member is not pinned.
	Claim *v1.PersistentVolumeClaim
	// Nodes reach all its claims.
	Nodes *topology.NodeSet
	// Node is the name of that node, if there is exactly one.
	Node string
	// Gone is the node that Claim names, if that no longer exists.
	Gone string
	// Unseen is a bound claim whose volume is not in the store yet. Until it is, nobody knows where the member is.
	Unseen string
}

// Pinned reports whether any claim confines the member.
func (p *Pin) Pinned() bool { return p.Claim != nil }

// PinOf finds where a member's claims confine it to: the nodes that reach them all.
func (x *Index) PinOf(claims []*v1.PersistentVolumeClaim, fleet *topology.Fleet) Pin {
	var pin Pin
	for _, claim := range claims {
		pv := x.Volume(claim.Spec.VolumeName)
		selected := claim.Annotations[volume.AnnSelectedNode]
		switch {
		case pv != nil && pv.Spec.NodeAffinity != nil && pv.Spec.NodeAffinity.Required != nil:
			nodes, gone := reachOfVolume(pv.Spec.NodeAffinity.Required, fleet)
			pin.narrow(claim, nodes, gone)
		case pv != nil:
			// A volume without node affinity confines nobody.
		case selected != "" && claim.Status.Phase != v1.ClaimLost:
			nodes, gone := reachOfSelected(selected, fleet)
			pin.narrow(claim, nodes, gone)
		case claim.Status.Phase == v1.ClaimBound:
			pin.Unseen = claim.Name
		}
	}
	if pin.Nodes.Len() == 1 {
		pin.Node = fleet.Node(pin.Nodes.First()).Name
	}
	return pin
}

// narrow adds a claim that the given nodes reach. It becomes the pin's claim if it rules out more nodes, or is the first
// whose node is gone.
func (p *Pin) narrow(claim *v1.PersistentVolumeClaim, nodes *topology.NodeSet, gone string) {
	if p.Pinned() {
		nodes = nodes.Intersect(p.Nodes)
		narrower := nodes.Len() < p.Nodes.Len()
		firstGone := gone != "" && p.Gone == ""
		if !narrower && !firstGone {
			return
		}
	}
	p.Claim = claim
	p.Nodes = nodes
	p.Gone = gone
}

// reachOfSelected returns the node that has been selected for a claim, or else its name, as one that is gone.
func reachOfSelected(name string, fleet *topology.Fleet) (nodes *topology.NodeSet, gone string) {
	node, exists := fleet.Index(name)
	if !exists {
		return nil, name
	}
	return topology.SetOf(node), ""
}

// reachOfVolume returns the nodes that reach a volume with the given affinity, or else a node that it names and that is gone.
func reachOfVolume(affinity *v1.NodeSelector, fleet *topology.Fleet) (nodes *topology.NodeSet, gone string) {
	nodes = fleet.Matching(affinity)
	if nodes.Len() == 0 {
		return namedNodes(affinity, fleet)
	}
	return nodes, ""
}

// namedNodes is for a volume whose affinity matches no node. It returns the nodes that the affinity names, which only
// lack their driver's label so far, or else one that is gone. It returns neither for a volume of a zone, since a zone
// without nodes still has its disks.
func namedNodes(selector *v1.NodeSelector, fleet *topology.Fleet) (nodes *topology.NodeSet, gone string) {
	for _, term := range selector.NodeSelectorTerms {
		for _, req := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if req.Operator != v1.NodeSelectorOpIn || !fleet.NamesNode(req.Key) {
				continue
			}
			for _, name := range req.Values {
				if node, exists := fleet.Index(name); exists {
					return topology.SetOf(node), ""
				}
				gone = cmp.Or(gone, name)
			}
		}
	}
	return topology.SetOf(), gone
}
