// Package problem puts a database, its policy and the nodes together into a problem for the survival rule, and says in
// words what the rule decides. It uses no API client.
package problem

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// Classes looks up storage classes. Each method returns nil if there is none.
type Classes interface {
	Class(name string) *storagev1.StorageClass
	DefaultClass() *storagev1.StorageClass
}

// Problem is a database whose subject is to be placed. Members, Models and Problem.Members have the same order.
type Problem struct {
	Database *group.Database
	Policy   policy.Effective
	Fleet    *topology.Fleet
	Members  []*group.Member
	Models   []group.Model
	Survival survival.Problem
	// Subject is the index of the database's subject.
	Subject int
}

// New describes a database that has a subject.
func New(db *group.Database, effective policy.Effective, fleet *topology.Fleet, classes Classes) *Problem {
	l := &Problem{Database: db, Policy: effective, Fleet: fleet, Members: db.Counted()}
	l.Models, l.Subject = db.Models(l.Members), slices.Index(l.Members, db.Subject)
	l.Survival = survival.Problem{
		Tree: fleet.Tree(effective.Levels), Groups: db.Quorums(effective.Quorum, db.Subject),
		Members: make([]survival.Member, len(l.Members)), Survive: effective.Survive, Preferred: effective.Preferred,
	}
	for g, need := range db.Needs {
		l.Survival.AtLeast[g] = need.Most()
	}
	eligibility := NewEligibility(fleet, classes)
	vacancies := db.Vacancies()
	for i, m := range l.Members {
		member := &l.Survival.Members[i]
		member.Groups, member.Pinned, member.Vacancies = m.Groups, m.Pin.Pinned(), vacancies[m]
		if node, ok := fleet.Index(m.Node); ok {
			member.At = l.Survival.Tree.Leaf(node)
			continue
		}
		eligibility.DefaultClasses(l.Models[i])
		if m.Pin.Nodes.Len() != 1 {
			member.Nodes = m.Within(eligibility.Of(l.Models[i]))
		}
		if member.Pinned {
			// If it can use none of its data's nodes today, the data is there all the same.
			if member.Nodes = member.Nodes.Intersect(m.Pin.Nodes); member.Nodes.Len() == 0 {
				member.Nodes = m.Pin.Nodes
			}
		}
	}
	return l
}

// Group returns the subject's first group: its quorum group, if it is in two.
func (l *Problem) Group() int {
	g := 0
	for !l.Database.Subject.Groups.Has(g) {
		g++
	}
	return g
}

// Size returns the size of a group.
func (l *Problem) Size(g int) int {
	size := 0
	for _, m := range l.Members {
		if m.Groups.Has(g) {
			size++
		}
	}
	return size
}

// Needed returns how many members a group needs in order to go on serving.
func (l *Problem) Needed(g int) int { return l.Database.Needed(g, l.Survival.Groups[g], l.Size(g)) }

// Eligibility finds the eligible nodes of members, most of which share a model.
type Eligibility struct {
	fleet   *topology.Fleet
	classes Classes
	known   map[eligibilityKey]*topology.NodeSet
}

type eligibilityKey struct {
	pod     *v1.Pod
	classes string
}

// NewEligibility returns an Eligibility for a short while: it does not notice a change of the classes.
func NewEligibility(fleet *topology.Fleet, classes Classes) *Eligibility {
	return &Eligibility{fleet, classes, map[eligibilityKey]*topology.NodeSet{}}
}

// DefaultClasses gives the claims that do not exist yet, and name no class, the one that admission will give them.
func (e *Eligibility) DefaultClasses(model group.Model) {
	for _, claim := range model.Claims {
		if claim.UID == "" && claim.Spec.StorageClassName == nil {
			if class := e.classes.DefaultClass(); class != nil {
				claim.Spec.StorageClassName = &class.Name
			}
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
			names, allowed = append(names, class.Name), append(allowed, class.AllowedTopologies)
		}
	}
	key := eligibilityKey{model.Pod, strings.Join(names, ",")}
	if _, ok := e.known[key]; !ok {
		e.known[key] = e.fleet.Eligible(model.Pod, allowed)
	}
	return e.known[key]
}
