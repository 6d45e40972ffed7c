package group

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/topology"
)

func shareable(claim *v1.PersistentVolumeClaim) bool {
	return slices.Contains(claim.Spec.AccessModes, v1.ReadWriteMany) || slices.Contains(claim.Spec.AccessModes, v1.ReadOnlyMany)
}

// separateShared moves the claims that hold no one member's data, such as a backup volume, from Claims to Shared. Those
// are the ones that many nodes may mount, unless a template made them or they are all that one member alone has.
func (r *resolver) separateShared(fleet *topology.Fleet) {
	holders := map[*v1.PersistentVolumeClaim]int{}
	for _, m := range r.db.Members {
		for _, claim := range m.Claims {
			if shareable(claim) {
				holders[claim]++
			}
		}
	}
	if len(holders) == 0 {
		return
	}
	for _, m := range r.db.Members {
		own := func(claim *v1.PersistentVolumeClaim) bool {
			return !shareable(claim) || m.set != nil && strings.HasSuffix(claim.Name, "-"+m.podName)
		}
		hasOwn := slices.ContainsFunc(m.Claims, own)
		var bound []*v1.PersistentVolumeClaim
		m.Claims = slices.DeleteFunc(m.Claims, func(claim *v1.PersistentVolumeClaim) bool {
			if own(claim) || !hasOwn && holders[claim] == 1 {
				return false
			}
			if m.Shared = append(m.Shared, claim); claim.Status.Phase == v1.ClaimBound {
				bound = append(bound, claim)
			}
			return true
		})
		m.reach = r.PinOf(bound, fleet).Nodes
	}
}

// Within returns those of the nodes that reach the member's shared volumes.
func (m *Member) Within(nodes *topology.NodeSet) *topology.NodeSet {
	if m.reach.Len() == 0 {
		return nodes
	}
	return nodes.Intersect(m.reach)
}

// Unbound returns one of the member's shared claims that has no volume yet, or nil. Until it has, the stock filters keep
// every pod that mounts it to the node of the first.
func (m *Member) Unbound() *v1.PersistentVolumeClaim {
	for _, claim := range m.Shared {
		if claim.Status.Phase != v1.ClaimBound {
			return claim
		}
	}
	return nil
}
