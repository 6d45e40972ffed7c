package move

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/group"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// MemberOfPod returns the member that has, or would have, the pod of a name. It returns nil if there is none.
func MemberOfPod(db *group.Database, pod string) *group.Member {
	i := slices.IndexFunc(db.Members, func(m *group.Member) bool { return m.PodName() == pod })
	if i < 0 {
		return db.Member(pod)
	}
	return db.Members[i]
}

// PlaceOf returns the node that a member is on, or that has or had its data. It is "" if nothing names one.
func PlaceOf(m *group.Member) string { return cmp.Or(m.Pin.Gone, m.Pin.Node, m.Node) }

// ClaimsOf returns the claims that hold a member's data. Those of ephemeral volumes end with its pod, and are left out.
func ClaimsOf(m *group.Member) []*v1.PersistentVolumeClaim {
	return slices.DeleteFunc(slices.Clone(m.Claims), func(claim *v1.PersistentVolumeClaim) bool {
		owner := metav1.GetControllerOfNoCopy(claim)
		return owner != nil && owner.Kind == "Pod"
	})
}

// Identify lists claims as a move's status does.
func Identify(claims []*v1.PersistentVolumeClaim) []berth.MovedClaim {
	var identified []berth.MovedClaim
	for _, claim := range claims {
		identified = append(identified, berth.MovedClaim{Name: claim.Name, UID: claim.UID, Volume: claim.Spec.VolumeName})
	}
	slices.SortFunc(identified, func(a, b berth.MovedClaim) int { return cmp.Compare(a.Name, b.Name) })
	return identified
}

// IsAmong reports whether a claim is one of those listed, and not only named like one.
func IsAmong(claim *v1.PersistentVolumeClaim, listed []berth.MovedClaim) bool {
	return slices.ContainsFunc(listed, func(other berth.MovedClaim) bool { return other.UID == claim.UID })
}

// Successor returns the member that takes the place of the one that a move has taken away, or nil if there is none yet. Most
// have its name. An operator such as CloudNativePG may give it another, and it is then a member that the database did not have.
// others are the namespace's moves, whose successors it is not.
func Successor(db *group.Database, m *berth.MemberMove, others []*berth.MemberMove) *group.Member {
	status := &m.Status
	if status.Method == berth.MethodEvict {
		return db.Member(status.Member)
	}
	hasOldClaim := func(member *group.Member) bool {
		return slices.ContainsFunc(member.Claims, func(claim *v1.PersistentVolumeClaim) bool { return IsAmong(claim, status.Claims) })
	}
	namesake := db.Member(status.Member)
	switch {
	case namesake != nil && hasOldClaim(namesake):
		return nil
	case namesake != nil && len(namesake.Claims) > 0:
		return namesake
	case db.Member(status.Successor) != nil:
		return db.Member(status.Successor)
	default:
		return cmp.Or(newcomer(db, m, others), namesake)
	}
}

// newcomer returns the first member with claims that has come since a move's member left, and that no other move waits for.
func newcomer(db *group.Database, m *berth.MemberMove, others []*berth.MemberMove) *group.Member {
	if len(m.Status.Siblings) == 0 {
		return nil
	}
	for _, member := range db.Members {
		isAwaited := func(other *berth.MemberMove) bool {
			isRival := other.UID != m.UID && KeyOf(other) == db.Key && UnderWay(other)
			return isRival && other.Status.Successor == member.Name
		}
		isNew := len(member.Claims) > 0 && !slices.Contains(m.Status.Siblings, member.Name)
		if isNew && !slices.ContainsFunc(others, isAwaited) {
			return member
		}
	}
	return nil
}

// SiblingsOf returns a move's status.siblings. A member that a StatefulSet wants keeps its name, and needs none.
func SiblingsOf(db *group.Database, m *group.Member) []string {
	if m.StatefulSet() != nil {
		return nil
	}
	var names []string
	for _, other := range db.Members {
		if other != m && !group.Unnamed(other.Name) {
			names = append(names, other.Name)
		}
	}
	return names
}
