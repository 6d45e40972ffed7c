package group

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/survival"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// readResource sorts what an operator's resources declare into sizes and needs. Where several give a need for one
// group, the greatest holds.
func (r *resolver) readResource(declared []recognise.Declared) {
	for _, d := range declared {
		if d.Outside > 0 {
			r.db.Outside = true
		}
		for g := range d.Groups.All() {
			r.db.quorums[g] = cmp.Or(r.db.quorums[g], d.Quorum)
		}
		if d.Need.Most() == 0 {
			r.declared = append(r.declared, d)
			continue
		}
		for g, need := range r.db.Needs {
			if d.Groups.Has(g) {
				r.db.Needs[g] = recognise.Need{Write: max(need.Write, d.Need.Write), Failover: max(need.Failover, d.Need.Failover)}
			}
		}
	}
}

// Needed returns how many members must be left for a group to go on serving, whichever others are lost. A policy's quorum
// cannot lower what the operator asks for, and the result can exceed the size.
func (d *Database) Needed(group int, quorum berth.Quorum, size int) int {
	return max(survival.Needed(quorum, size), d.Need(group).Most())
}

// NeededWithPrimary is Needed for a group that keeps its primary, and so has no failover to agree on.
func (d *Database) NeededWithPrimary(group int, quorum berth.Quorum, size int) int {
	return max(survival.Needed(quorum, size), d.Need(group).Write)
}

// NeedsUnseen reports whether the database has an operator's resource that says what it needs, and that was not read: a
// file may lack it, or an expression fail on it. The resource is known to exist from the objects that it owns.
func (d *Database) NeedsUnseen() bool {
	seen := slices.ContainsFunc(d.Needs[:], func(need recognise.Need) bool { return need.Most() > 0 })
	if seen || !d.Recogniser.ReadsNeed() {
		return false
	}
	return slices.ContainsFunc(d.Members, func(m *Member) bool { return m.ownedFrom(d.Recogniser.Resource.Group) })
}

// ownedFrom reports whether a resource of an API group owns the member's pod, its StatefulSet or one of its claims.
func (m *Member) ownedFrom(apiGroup string) bool {
	owned := func(object metav1.Object) bool {
		return slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
			return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group == apiGroup
		})
	}
	if m.Pod != nil && owned(m.Pod) {
		return true
	}
	if m.set != nil && owned(m.set) {
		return true
	}
	return slices.ContainsFunc(m.Claims, func(claim *v1.PersistentVolumeClaim) bool { return owned(claim) })
}
