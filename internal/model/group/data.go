package group

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/topology"
)

// HasData reports whether the member is pinned, or has a volume that a pod has used, even one that reaches every node. A
// claim that only asked for a volume on a node that is gone holds none.
func (m *Member) HasData() bool {
	askedInVain := m.Pin.Gone != "" && !m.Pin.byVolume
	return m.used || (m.Pin.Pinned() && !askedInVain)
}

// Returns reports whether the member is placed as one that comes back: it has data, or a claim has pinned it all the same.
func (m *Member) Returns() bool { return m.Pin.Pinned() || m.HasData() }

// wasUsed reports whether a pod has used one of a member's volumes. No object says so, and in doubt one has.
func (x *Index) wasUsed(m *Member) bool {
	madeForAPod := func(claim *v1.PersistentVolumeClaim) bool {
		return isBound(claim) && claim.Annotations[volume.AnnSelectedNode] != ""
	}
	if slices.ContainsFunc(m.Claims, madeForAPod) {
		return true
	}
	// No pod runs before all its claims are bound.
	if slices.ContainsFunc(m.Claims, func(claim *v1.PersistentVolumeClaim) bool { return !isBound(claim) }) {
		return false
	}
	return slices.ContainsFunc(m.Claims, func(claim *v1.PersistentVolumeClaim) bool { return !x.isFresh(claim, m.Pod) })
}

// isFresh reports whether a claim's volume was provisioned while a pod, which may be nil, has been waiting for a node.
func (x *Index) isFresh(claim *v1.PersistentVolumeClaim, pod *v1.Pod) bool {
	pv := x.Volume(claim.Spec.VolumeName)
	if pv == nil || pod == nil || pod.Spec.NodeName != "" {
		return false
	}
	return pv.Annotations[volume.AnnDynamicallyProvisioned] != "" && !pv.CreationTimestamp.Before(&pod.CreationTimestamp)
}

func isBound(claim *v1.PersistentVolumeClaim) bool { return claim.Status.Phase == v1.ClaimBound }

// pinOfMember is PinOf for a member. Once its pod mounts a volume, the claims that the pod does not mount confine it no
// more than they would under the stock scheduler. Before that they say where its other volumes must be made.
func (x *Index) pinOfMember(m *Member, fleet *topology.Fleet) Pin {
	if len(m.Claims) < 2 || m.Pod == nil {
		return x.PinOf(m.Claims, fleet)
	}
	unmounted := func(claim *v1.PersistentVolumeClaim) bool { return !mounts(m.Pod, claim.Name) }
	mounted := slices.DeleteFunc(slices.Clone(m.Claims), unmounted)
	if slices.ContainsFunc(mounted, isBound) {
		return x.PinOf(mounted, fleet)
	}
	return x.PinOf(m.Claims, fleet)
}
