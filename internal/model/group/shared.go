package group

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/topology"
)

// Shareable reports whether many nodes may mount a claim at once.
func Shareable(claim *v1.PersistentVolumeClaim) bool {
	return slices.Contains(claim.Spec.AccessModes, v1.ReadWriteMany) || slices.Contains(claim.Spec.AccessModes, v1.ReadOnlyMany)
}

// separateShared moves the claims that hold no one member's data, such as a backup volume, from Claims to Shared. Those
// are the ones that many nodes may mount, unless a template made them or they are all that one member alone has.
func (r *resolver) separateShared(fleet *topology.Fleet) {
	holders := map[*v1.PersistentVolumeClaim]int{}
	for _, m := range r.db.Members {
		for _, claim := range m.Claims {
			if Shareable(claim) {
				holders[claim]++
			}
		}
	}
	if len(holders) == 0 {
		return
	}
	for _, m := range r.db.Members {
		m.separateShared(holders)
		unbound := func(claim *v1.PersistentVolumeClaim) bool { return claim.Status.Phase != v1.ClaimBound }
		bound := slices.DeleteFunc(slices.Clone(m.Shared), unbound)
		m.reach = r.PinOf(bound, fleet).Nodes
	}
}

// separateShared does so for one member, given how many members have each shareable claim.
func (m *Member) separateShared(holders map[*v1.PersistentVolumeClaim]int) {
	hasOwn := slices.ContainsFunc(m.Claims, m.owns)
	kept := m.Claims[:0]
	for _, claim := range m.Claims {
		onlyData := !hasOwn && holders[claim] == 1
		if m.owns(claim) || onlyData {
			kept = append(kept, claim)
		} else {
			m.Shared = append(m.Shared, claim)
		}
	}
	m.Claims = kept
}

// owns reports whether one of the member's claims is certainly for it alone.
func (m *Member) owns(claim *v1.PersistentVolumeClaim) bool {
	if !Shareable(claim) {
		return true
	}
	fromTemplate := m.set != nil && strings.HasSuffix(claim.Name, "-"+m.podName)
	return fromTemplate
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
