package demand

import (
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// ConditionRequested is the condition of a pod that holds an [Answer].
const ConditionRequested v1.PodConditionType = "berth.dev/NodeRequested"

// Hidden is the nominatedNodeName of a member that has asked for a node. No node has that name. An autoscaler leaves a
// nominated pod alone, and would otherwise buy one node for the member and another for its stand-in.
const Hidden = "awaiting-node.berth.dev"

// Unhidden returns a pod without that nomination, which would have upstream look for the node and log an error.
func Unhidden(pod *v1.Pod) *v1.Pod {
	if pod.Status.NominatedNodeName != Hidden {
		return pod
	}
	plain := *pod
	plain.Status.NominatedNodeName = ""
	return &plain
}

// IsUnderWay reports whether a pod has a node, or one has been chosen for it.
func IsUnderWay(pod *v1.Pod) bool {
	nominated := pod.Status.NominatedNodeName
	return pod.Spec.NodeName != "" || (nominated != "" && nominated != Hidden)
}

// State says what has become of a request. The values appear in JSON and in metrics, so they do not change.
type State string

const (
	// Asked means that stand-ins are before the autoscaler.
	Asked State = "Asked"
	// Deferred means that other members of its group get their nodes first.
	Deferred State = "Deferred"
	// Queued means that the namespace or the cluster has as many stand-ins as it may.
	Queued State = "Queued"
	// Unmet means that an attempt has brought no node that the member can use, and that another will follow.
	Unmet State = "Unmet"
	// GaveUp means that the last attempt has failed too.
	GaveUp State = "GaveUp"
	// Failed means that no stand-in could be made.
	Failed State = "Failed"
	// Withdrawn means that a new node would no longer help.
	Withdrawn State = "Withdrawn"
	// Returned means that a member which needed no new volume has been placed. It stays on the pod.
	Returned State = "Returned"
)

// Answer is the controller's word on a pod's request.
type Answer struct {
	State State
	// Since is when a node was first asked for. It is zero if none has been.
	Since time.Time
	// Changed is when the state began.
	Changed time.Time
	// Message is for people.
	Message string
}

// Hides reports whether a pod that has a request is to be hidden. It is for as long as a stand-in may yet come, and so also
// before the first answer, since an autoscaler can be quicker than the controller. Once none will, the autoscaler's own choice
// of a node is the member's only chance.
func (a Answer) Hides() bool { return a.State != GaveUp && a.State != Failed }

// Condition returns the answer as a pod's condition.
func (a Answer) Condition() v1.PodCondition {
	condition := v1.PodCondition{
		Type:               ConditionRequested,
		Status:             v1.ConditionFalse,
		Reason:             string(a.State),
		Message:            a.Message,
		LastProbeTime:      metav1.NewTime(a.Since),
		LastTransitionTime: metav1.NewTime(a.Changed),
	}
	if a.State == Asked {
		condition.Status = v1.ConditionTrue
	}
	return condition
}

// AnswerOn returns the answer on a pod. Its State is empty if there is none.
func AnswerOn(pod *v1.Pod) Answer {
	_, condition := podutil.GetPodCondition(&pod.Status, ConditionRequested)
	if condition == nil {
		return Answer{}
	}
	return Answer{
		State:   State(condition.Reason),
		Since:   condition.LastProbeTime.Time,
		Changed: condition.LastTransitionTime.Time,
		Message: condition.Message,
	}
}
