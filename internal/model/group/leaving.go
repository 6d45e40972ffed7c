package group

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/topology"
)

// A StatefulSet that gives up an ordinal removes its pod, which is leaving until then, and by default retains its claims.

// markLeaving works out Member.Leaving for the pods of one of the database's StatefulSets.
func (r *resolver) markLeaving(set *appsv1.StatefulSet) {
	if set.DeletionTimestamp != nil {
		return
	}
	ordinals := OrdinalsOf(set)
	for _, m := range r.db.Members {
		if m.set != nil || m.Pod == nil || setOf(m.Pod) != set.Name {
			continue
		}
		prefix, ordinal := splitOrdinal(m.Pod.Name)
		m.Leaving = prefix == set.Name && !ordinals.Has(ordinal)
	}
}

// addRetained adds to Database.Retained the ordinals beyond a StatefulSet's last whose claims still pin them.
func (r *resolver) addRetained(set *appsv1.StatefulSet, fleet *topology.Fleet) {
	ordinals := OrdinalsOf(set)
	claims := map[int][]*v1.PersistentVolumeClaim{}
	for _, prefix := range claimPrefixes(set) {
		for _, claim := range lookup[*v1.PersistentVolumeClaim](r.Claims, byPrefix, prefix) {
			_, ordinal := splitOrdinal(claim.Name)
			position, ever := ordinals.position(ordinal)
			if ever && position >= ordinals.Count && position-ordinals.Count < MaxMembers {
				claims[ordinal] = append(claims[ordinal], claim)
			}
		}
	}
	for ordinal, own := range claims {
		id, _ := r.IdentifySet(set, ordinal)
		slices.SortFunc(own, func(a, b *v1.PersistentVolumeClaim) int { return cmp.Compare(a.Name, b.Name) })
		m := &Member{Name: PodName(set, ordinal), Groups: id.Groups, Claims: own, Pin: r.PinOf(own, fleet), ordinal: ordinal, set: set}
		if m.Pin.Nodes.Len() > 0 && !m.lost() {
			r.db.Retained = append(r.db.Retained, m)
		}
	}
	slices.SortFunc(r.db.Retained, compareOrdinals)
}

// OrdinalsAfter returns how many ordinals of its StatefulSet lie between the given members and a retained one.
func (m *Member) OrdinalsAfter(members []*Member) int {
	ordinals := OrdinalsOf(m.set)
	highest := noOrdinal
	for _, other := range members {
		if other.set == m.set {
			highest = max(highest, other.ordinal)
		}
	}
	next := 0
	if last, found := ordinals.position(highest); found {
		next = last + 1
	}
	own, _ := ordinals.position(m.ordinal) // Only an ordinal that can come back is retained.
	return max(own-next, 0)
}
