package ledger

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// sourceOf returns the volume that a claim is still to be cloned from, if that has node affinity, or else nil.
func (l *Ledger) sourceOf(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	name := storage.CloneOf(claim)
	if name == "" || !storage.Unplaced(claim) {
		return nil
	}
	source := l.lookup.Claim(claim.Namespace, name)
	if source == nil || source.Status.Phase != v1.ClaimBound {
		return nil
	}
	pv := l.lookup.Volume(source.Spec.VolumeName)
	if pv == nil || topology.RequiredAffinity(pv) == nil {
		return nil
	}
	return pv
}

// tiedTo is sourceOf for a claim whose driver is known to make a clone only where its source is.
func (l *Ledger) tiedTo(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	source := l.sourceOf(claim)
	if source == nil {
		return nil
	}
	class := l.lookup.Class(volume.GetPersistentVolumeClaimClass(claim))
	if class == nil || !l.readingOf(class).ClonesAtSource {
		return nil
	}
	return source
}

// awayFromSource returns the shortfall of a claim that cannot be cloned on a node, or nil.
func (l *Ledger) awayFromSource(class string, claims []*v1.PersistentVolumeClaim, node *v1.Node) *storage.Shortfall {
	for _, claim := range claims {
		source := l.tiedTo(claim)
		if source != nil && volume.CheckNodeAffinity(source, node.Labels) != nil {
			return &storage.Shortfall{Obstacle: storage.AwayFromSource, Class: class, Claims: []string{claim.Name}, Source: storage.CloneOf(claim)}
		}
	}
	return nil
}

// TiedToSource reports whether any of the claims is a clone that can be made only where its source is.
func (l *Ledger) TiedToSource(claims []*v1.PersistentVolumeClaim) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return l.tiedTo(claim) != nil })
}

// AtSources returns those of some nodes on which all of the claims that are clones can be made.
func (l *Ledger) AtSources(claims []*v1.PersistentVolumeClaim, fleet *topology.Fleet, nodes *topology.NodeSet) *topology.NodeSet {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, claim := range claims {
		if source := l.tiedTo(claim); source != nil {
			nodes = fleet.Intern(nodes.Intersect(fleet.Matching(topology.RequiredAffinity(source))))
		}
	}
	return nodes
}

// NearData returns the nodes that a pod with some claims is tried on first: the home of a volume that follows it, or else
// the nodes that reach the source of a clone. It is empty if no node is nearer than another.
func (l *Ledger) NearData(claims []*v1.PersistentVolumeClaim, fleet *topology.Fleet) *topology.NodeSet {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, claim := range claims {
		pv := l.following(claim)
		if pv == nil {
			continue
		}
		if home, exists := fleet.Index(l.homeOf(pv, claim)); exists {
			return topology.SetOf(home)
		}
	}
	for _, claim := range claims {
		if source := l.sourceOf(claim); source != nil {
			return fleet.Matching(topology.RequiredAffinity(source))
		}
	}
	return nil
}
