package group

import (
	"slices"

	"k8s.io/utils/ptr"
)

// patroniRole is the label in which Patroni marks its leader, unless it is told to use another.
const patroniRole = "role"

// RunsPrimary reports whether a member has a pod that is labelled as a primary.
func (x *Index) RunsPrimary(m *Member) bool {
	if m.Pod == nil {
		return false
	}
	if x.Recognisers.MarksPrimary(m.Pod.Labels) {
		return true
	}
	role := m.Pod.Labels[patroniRole]
	// A template that gives the same role to several pods means something else by it, as for the masters of Elasticsearch.
	isCommon := m.set != nil && ptr.Deref(m.set.Spec.Replicas, 1) > 1 && m.set.Spec.Template.Labels[patroniRole] == role
	return !isCommon && slices.Contains([]string{"master", "primary"}, role)
}
