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

// PinOf finds where a member's claims confine it to.
func (x *Index) PinOf(claims []*v1.PersistentVolumeClaim, fleet *topology.Fleet) Pin {
	var pin Pin
	for _, claim := range claims {
		var nodes *topology.NodeSet
		var gone string
		pv, selected := x.Volume(claim.Spec.VolumeName), claim.Annotations[volume.AnnSelectedNode]
		switch {
		case pv != nil && pv.Spec.NodeAffinity != nil && pv.Spec.NodeAffinity.Required != nil:
			if nodes = fleet.Matching(pv.Spec.NodeAffinity.Required); nodes.Len() == 0 {
				nodes, gone = namedNodes(pv.Spec.NodeAffinity.Required, fleet)
			}
		case pv == nil && selected != "" && claim.Status.Phase != v1.ClaimLost:
			if node, ok := fleet.Index(selected); ok {
				nodes = topology.SetOf(node)
			} else {
				gone = selected
			}
		default:
			if pv == nil && claim.Status.Phase == v1.ClaimBound {
				pin.Unseen = claim.Name
			}
			continue
		}
		if pin.Pinned() {
			nodes = nodes.Intersect(pin.Nodes)
		}
		if !pin.Pinned() || nodes.Len() < pin.Nodes.Len() || gone != "" && pin.Gone == "" {
			pin.Claim, pin.Nodes, pin.Gone = claim, nodes, gone
		}
	}
	if pin.Nodes.Len() == 1 {
		pin.Node = fleet.Node(pin.Nodes.First()).Name
	}
	return pin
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
