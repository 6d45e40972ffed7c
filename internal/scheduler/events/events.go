// Package events owns the Warning events that Berth adds to a pod, beside the scheduler's own FailedScheduling.
package events

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
)

// Reason is an event's reason. Users filter by these, so they do not change.
type Reason string

// The reasons.
const (
	// PlacementDegraded is for a member that was placed in a group that will not survive some loss.
	PlacementDegraded Reason = "PlacementDegraded"
	// CanSpreadAgain is for a member that had to share a failure domain, and that a restart would now bring to its own.
	CanSpreadAgain Reason = "CanSpreadAgain"
	// HoldsUpMembers is for a member that gets no node, although another gets no pod until it does.
	HoldsUpMembers Reason = "HoldsUpMembers"
	// InvalidPlacementInput is for a malformed label, annotation or policy.
	InvalidPlacementInput Reason = "InvalidPlacementInput"
	// PlanAbandoned is for a group that waits because the search for a plan has reached its limit.
	PlanAbandoned Reason = "PlanAbandoned"
	// GrowthDoesNotFit is for a claim, and not a pod, whose expansion its pool cannot give.
	GrowthDoesNotFit Reason = "GrowthDoesNotFit"
	// GroupSizeUnknown is for a group whose operator's resource or PodGroup cannot be read.
	GroupSizeUnknown Reason = "GroupSizeUnknown"
	// NoGroup is for a pod that has a claim and is no member, so that no rule keeps it apart from any copies of its data.
	NoGroup Reason = "NoGroup"
	// KeptFromData is for a member that its own spread or anti-affinity keeps from its volume.
	KeptFromData Reason = "KeptFromData"
	// SchedulingGroupIgnored is for a pod that asks for a native gang, in a scheduler without that feature.
	SchedulingGroupIgnored Reason = "SchedulingGroupIgnored"
	// WaitingForPolicies is for a new member that is held because its policies cannot be read.
	WaitingForPolicies Reason = "WaitingForPolicies"
	// WaitingForWatch is for a new member that is held because the watch of claims, pods or StatefulSets is behind.
	WaitingForWatch Reason = "WaitingForWatch"
)

// noteLimit is the longest message that the API server accepts.
const noteLimit = 1024

// Warn records an event on a pod.
func Warn(recorder events.EventRecorder, pod *v1.Pod, reason Reason, message string) {
	if len(message) > noteLimit {
		message = message[:noteLimit-len("...")] + "..."
	}
	recorder.Eventf(pod, nil, v1.EventTypeWarning, string(reason), "Scheduling", "%s", message)
}
