package group

import (
	"cmp"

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
	// Site is where that node was, for a member's pin. It is nil if nothing tells.
	Site Site
	// Unseen is a bound claim whose volume is not in the store yet. Until it is, nobody knows where the member is.
	Unseen string

	// byVolume is true if a volume that exists confines the member, and not only a selected node.
	byVolume bool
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
		case pv != nil:
			x.narrowToVolume(&pin, claim, pv, fleet)
		case selected != "" && claim.Status.Phase != v1.ClaimLost:
			// Whatever its class, the stock filter allows no other node until the volume exists.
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

// narrowToVolume adds a bound claim to a pin, unless its volume confines nobody.
func (x *Index) narrowToVolume(pin *Pin, claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume, fleet *topology.Fleet) {
	nodes, confined := fleet.Reaching(pv, x.CSINodes)
	if !confined {
		return
	}
	pin.byVolume = true
	gone := ""
	if affinity := topology.RequiredAffinity(pv); nodes.Len() == 0 && affinity != nil {
		nodes, gone = namedNodes(affinity, fleet)
	}
	pin.narrow(claim, nodes, gone)
}

// namedNodes is for a volume that no node reaches. It returns a node that the affinity names, which only lacks a label
// so far, or else one that is gone. It returns neither for a volume of a zone, since a zone without nodes still has its
// disks.
func namedNodes(selector *v1.NodeSelector, fleet *topology.Fleet) (nodes *topology.NodeSet, gone string) {
	for _, term := range selector.NodeSelectorTerms {
		for _, req := range term.MatchExpressions {
			if req.Operator != v1.NodeSelectorOpIn || !fleet.NamesNode(req.Key) {
				continue
			}
			for _, name := range req.Values {
				if node, exists := fleet.Named(req.Key, name); exists {
					return topology.SetOf(node), ""
				}
				gone = cmp.Or(gone, name)
			}
		}
	}
	return topology.SetOf(), gone
}
