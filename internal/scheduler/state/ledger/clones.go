package ledger

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// sourceOf returns the volume that a claim is still to be cloned from. It is nil if there is none, or none yet.
func (l *Ledger) sourceOf(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	name := storage.CloneOf(claim)
	if name == "" || !storage.Unplaced(claim) {
		return nil
	}
	source := l.lookup.Claim(claim.Namespace, name)
	if source == nil || source.Status.Phase != v1.ClaimBound {
		return nil
	}
	return l.lookup.Volume(source.Spec.VolumeName)
}

// tie keeps a clone to the nodes that reach its source.
type tie struct {
	// source is nil until the source is bound, and until then no node will do. Its selected node is no answer: the provisioner
	// may hand it back, and makes no clone before it is bound.
	source *v1.PersistentVolume
	// presumed is as in storage.Shortfall.
	presumed bool
}

// tieOf returns the tie of one of a pod's claims, or nil.
func (l *Ledger) tieOf(claim *v1.PersistentVolumeClaim, all []*v1.PersistentVolumeClaim) *tie {
	name := storage.CloneOf(claim)
	if name == "" || !storage.Unplaced(claim) {
		return nil
	}
	class := l.lookup.Class(volume.GetPersistentVolumeClaimClass(claim))
	if class == nil {
		return nil
	}
	source := l.sourceOf(claim)
	isOwn := slices.ContainsFunc(all, func(other *v1.PersistentVolumeClaim) bool { return other.Name == name })
	isMadeBeside := source == nil && isOwn
	isEverywhere := source != nil && topology.RequiredAffinity(source) == nil
	if isMadeBeside || isEverywhere {
		return nil
	}
	reading := l.readingOf(class)
	if reading.ClonesAtSource {
		return &tie{source: source}
	}
	mayBeLocal := reading.Volumes == drivers.Unknown || reading.Volumes == drivers.Node
	if mayBeLocal && (source == nil || l.namesNode(source)) && l.couldStrand(claim, all) {
		return &tie{source: source, presumed: true}
	}
	return nil
}

// namesNode reports whether a volume's node affinity is for one node.
func (l *Ledger) namesNode(pv *v1.PersistentVolume) bool {
	keys := slices.Collect(maps.Keys(storage.RequiredByVolume(pv)))
	return slices.ContainsFunc(keys, l.lookup.Fleet().NamesNode)
}

// couldStrand reports whether a clone that fails on a node would leave its pod tied to that node: no volume ties the pod yet,
// and another of its claims would.
func (l *Ledger) couldStrand(clone *v1.PersistentVolumeClaim, all []*v1.PersistentVolumeClaim) bool {
	wouldTie := false
	for _, claim := range all {
		class := l.lookup.Class(volume.GetPersistentVolumeClaimClass(claim))
		if claim.Name == clone.Name || class == nil || l.placeOf(class, l.lookup.Fleet(), nil) != drivers.Node {
			continue
		}
		if !storage.Unplaced(claim) {
			return false
		}
		wouldTie = true
	}
	return wouldTie
}

// awayFromSource returns the shortfall of one of a request's claims of a class that cannot be cloned on a node, or nil.
func (l *Ledger) awayFromSource(request *Request, class string, claims []*v1.PersistentVolumeClaim, node *v1.Node) *storage.Shortfall {
	for _, claim := range claims {
		t := l.tieOf(claim, request.Claims)
		if t == nil {
			continue
		}
		shortfall := &storage.Shortfall{Class: class, Claims: []string{claim.Name}, Source: storage.CloneOf(claim), Presumed: t.presumed}
		if t.source == nil {
			shortfall.Obstacle = storage.SourceUnbound
			return shortfall
		}
		if volume.CheckNodeAffinity(t.source, node.Labels) != nil {
			shortfall.Obstacle = storage.AwayFromSource
			return shortfall
		}
	}
	return nil
}

// TiedToSource reports whether any of a pod's claims is a clone that is made only where its source is.
func (l *Ledger) TiedToSource(claims []*v1.PersistentVolumeClaim) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return l.tieOf(claim, claims) != nil })
}

// AtSources returns those of some nodes that reach the bound sources to which a pod's claims are tied.
func (l *Ledger) AtSources(claims []*v1.PersistentVolumeClaim, fleet *topology.Fleet, nodes *topology.NodeSet) *topology.NodeSet {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, claim := range claims {
		if t := l.tieOf(claim, claims); t != nil && t.source != nil {
			nodes = fleet.Intern(nodes.Intersect(fleet.Matching(topology.RequiredAffinity(t.source))))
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
		if source := l.sourceOf(claim); source != nil && topology.RequiredAffinity(source) != nil {
			return fleet.Matching(topology.RequiredAffinity(source))
		}
	}
	return nil
}
