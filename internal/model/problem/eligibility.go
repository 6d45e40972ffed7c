package problem

import (
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// Classes looks up storage classes. Each method returns nil if there is none.
type Classes interface {
	Class(name string) *storagev1.StorageClass
	DefaultClass() *storagev1.StorageClass
}

// Eligibility finds the eligible nodes of members. Most members of a database share a model, so it remembers its answers.
type Eligibility struct {
	fleet   *topology.Fleet
	classes Classes
	known   map[eligibilityKey]*topology.NodeSet
}

type eligibilityKey struct {
	pod *v1.Pod
	// classes are the names of those that have allowedTopologies.
	classes string
}

// NewEligibility returns an Eligibility for a short while: it does not notice a change of the classes.
func NewEligibility(fleet *topology.Fleet, classes Classes) *Eligibility {
	return &Eligibility{fleet: fleet, classes: classes, known: map[eligibilityKey]*topology.NodeSet{}}
}

// DefaultClasses gives the claims that do not exist yet, and name no class, the one that admission will give them. Such
// claims belong to the model, and to no informer.
func (e *Eligibility) DefaultClasses(model group.Model) {
	for _, claim := range model.Claims {
		exists := claim.UID != ""
		if exists || claim.Spec.StorageClassName != nil {
			continue
		}
		if class := e.classes.DefaultClass(); class != nil {
			claim.Spec.StorageClassName = &class.Name
		}
	}
}

// Of returns the eligible nodes of a model, leaving aside where its data is.
func (e *Eligibility) Of(model group.Model) *topology.NodeSet {
	var names []string
	var allowed [][]v1.TopologySelectorTerm
	for _, claim := range model.Claims {
		class := e.classes.Class(volume.GetPersistentVolumeClaimClass(claim))
		if class != nil && len(class.AllowedTopologies) > 0 && storage.Unplaced(claim) {
			names = append(names, class.Name)
			allowed = append(allowed, class.AllowedTopologies)
		}
	}
	key := eligibilityKey{pod: model.Pod, classes: strings.Join(names, ",")}
	if _, known := e.known[key]; !known {
		e.known[key] = e.fleet.Eligible(model.Pod, allowed)
	}
	return e.known[key]
}
