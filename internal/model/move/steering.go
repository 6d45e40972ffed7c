package move

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// These are the rules of the scheduler's side. In each, moves are those of one database.

// Counting returns the move for whose successor room is kept, of those that name a member: the newest that [WantsRoom], or nil.
func Counting(moves []*berth.MemberMove, member string) *berth.MemberMove {
	var newest *berth.MemberMove
	for _, m := range moves {
		if m.Status.Member == member && WantsRoom(m) && (newest == nil || byCreation(m, newest) > 0) {
			newest = m
		}
	}
	return newest
}

func byCreation(a, b *berth.MemberMove) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// Coming is [Successor] for the scheduler, which cannot wait until the old claims are gone: an operator may make a member of
// another name as soon as they are being deleted. It is nil for a move that has released nothing.
func Coming(db *group.Database, m *berth.MemberMove, moves []*berth.MemberMove) *group.Member {
	if !UnderWay(m) {
		return nil
	}
	if successor := Successor(db, m, moves); successor != nil {
		return successor
	}
	namesake := db.Member(m.Status.Member)
	isGoing := func(claim *v1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil }
	if namesake == nil || !slices.ContainsFunc(namesake.Claims, isGoing) {
		return nil
	}
	without := *db
	without.Members = slices.DeleteFunc(slices.Clone(db.Members), func(other *group.Member) bool { return other == namesake })
	return Successor(&without, m, moves)
}

// HasArrived reports whether a move's successor, which may be nil, has its node, or volumes that leave it no choice of one.
func HasArrived(m *berth.MemberMove, successor *group.Member) bool {
	switch {
	case successor == nil:
		return false
	case m.Status.Method != berth.MethodEvict && successor.Pin.Node != "":
		return true
	case successor.Node == "":
		return false
	case successor.Node != m.Status.From:
		return true
	default:
		// The pod there may be the one that is to leave.
		return m.Status.Phase != berth.MoveReleasing && successor.Pod != nil && successor.Pod.UID != m.Status.Evicted
	}
}

// Steering returns the move whose [Destination] binds a database's subject, or nil.
//
// A member with data is not kept from it for good. So it is steered only until its move stalls, and not at all if its volumes
// leave it no choice.
func Steering(db *group.Database, moves []*berth.MemberMove) *berth.MemberMove {
	subject := db.Subject
	for _, m := range moves {
		if Counting(moves, m.Status.Member) != m || Coming(db, m, moves) != subject {
			continue
		}
		hasWaited := subject.Returns() && m.Status.Phase == berth.MoveStalled
		hasNoChoice := m.Status.Method != berth.MethodEvict && subject.Pin.Pinned() && subject.Pin.Nodes.Len() < 2
		if !hasWaited && !hasNoChoice {
			return m
		}
	}
	return nil
}

// Undoing returns the move that is giving a member its old volumes again, or nil.
func Undoing(moves []*berth.MemberMove, member string) *berth.MemberMove {
	for _, m := range moves {
		if m.Status.Phase == berth.MoveUndoing && (m.Status.Member == member || m.Status.Successor == member) {
			return m
		}
	}
	return nil
}

// FirstMarked returns the first of some claims that has a mark, or nil.
func FirstMarked(claims []*v1.PersistentVolumeClaim) *v1.PersistentVolumeClaim {
	for _, claim := range claims {
		if MarkOn(claim) != "" {
			return claim
		}
	}
	return nil
}
