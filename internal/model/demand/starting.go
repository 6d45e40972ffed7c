package demand

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/topology"
)

// StartUp is the longest that a node is taken to need from joining the cluster to taking pods.
const StartUp = 10 * time.Minute

// IsStarting reports whether a node has joined lately, and cannot take pods yet. That it refuses a member says nothing, and
// its labels may be incomplete.
func IsStarting(node *v1.Node, fleet *topology.Fleet, now time.Time) bool {
	isYoung := now.Sub(node.CreationTimestamp.Time) < StartUp
	if !isYoung || node.Spec.Unschedulable {
		return false
	}
	passes := func(taint v1.Taint) bool {
		tainted := &v1.Node{Spec: v1.NodeSpec{Taints: []v1.Taint{taint}}}
		return taint.Effect != v1.TaintEffectPreferNoSchedule && fleet.ToleratesLasting(&v1.Pod{}, tainted)
	}
	return !topology.Ready(node) || slices.ContainsFunc(node.Spec.Taints, passes)
}
