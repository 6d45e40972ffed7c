package move

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/model/group"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// UnderWay reports whether a move holds the lock of its database: it has begun to change things, and has not ended.
func UnderWay(m *berth.MemberMove) bool {
	switch m.Status.Phase {
	case berth.MoveReleasing, berth.MoveRebuilding, berth.MoveStalled, berth.MoveUndoing:
		return true
	default:
		return false
	}
}

// Ended reports whether a move will do nothing more to its member.
func Ended(m *berth.MemberMove) bool {
	phase := m.Status.Phase
	return phase == berth.MoveSucceeded || phase == berth.MoveUndone || phase == berth.MoveRefused
}

// WantsRoom reports whether the scheduler is to keep room for a move's successor, for as long as that has no node.
func WantsRoom(m *berth.MemberMove) bool {
	switch m.Status.Phase {
	case berth.MoveWaiting:
		return meta.IsStatusConditionTrue(m.Status.Conditions, berth.ConditionCleared)
	case berth.MoveReleasing, berth.MoveRebuilding, berth.MoveStalled:
		return true
	default:
		return false
	}
}

// KeyOf returns the database of a move. It has no name until the controller has seen the move.
func KeyOf(m *berth.MemberMove) group.Key {
	return group.Key{Namespace: m.Namespace, Kind: m.Status.Source, Name: m.Status.Group}
}

// IsAutomatic reports whether Berth made a move unasked.
func IsAutomatic(m *berth.MemberMove) bool { return m.Labels[berth.LabelCause] != "" }
