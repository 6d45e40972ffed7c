package moves

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/room"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The conditions in which the scheduler asks the controller for a placeholder or a node, as it does on a pod.
const (
	ConditionPromised = string(room.ConditionPromised)
	ConditionWanted   = string(demand.ConditionWanted)
)

// HasMessages reports whether a move has either.
func HasMessages(m *berth.MemberMove) bool {
	conditions := m.Status.Conditions
	return meta.FindStatusCondition(conditions, ConditionPromised) != nil || meta.FindStatusCondition(conditions, ConditionWanted) != nil
}
