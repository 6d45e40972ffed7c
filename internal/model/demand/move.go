package demand

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// ConditionFirstRequested is the condition of a MemberMove whose time is its answer's Since. Unlike a pod's, a move's conditions
// have only one time each.
const ConditionFirstRequested = "berth.dev/NodeFirstRequested"

// RequestOnMove is [RequestOn] for a move that finds no room. It asks for its successor alone.
func RequestOnMove(m *berth.MemberMove) (r Request, found bool) {
	condition := meta.FindStatusCondition(m.Status.Conditions, string(ConditionWanted))
	if condition == nil || condition.Status != metav1.ConditionTrue {
		return Request{}, false
	}
	r, found = ParseRequest(condition.Message)
	if !found || r.Start || len(r.Wants) != 1 {
		return Request{}, false
	}
	r.At = condition.LastTransitionTime.Time
	return r, true
}

// AnswerOnMove is [AnswerOn] for a move.
func AnswerOnMove(m *berth.MemberMove) Answer {
	condition := meta.FindStatusCondition(m.Status.Conditions, string(ConditionRequested))
	if condition == nil {
		return Answer{}
	}
	answer := Answer{State: State(condition.Reason), Changed: condition.LastTransitionTime.Time, Message: condition.Message}
	if first := meta.FindStatusCondition(m.Status.Conditions, ConditionFirstRequested); first != nil {
		answer.Since = first.LastTransitionTime.Time
	}
	return answer
}

// WriteTo puts the answer in a move's status, in place of any other. One without a State only takes that out.
func (a Answer) WriteTo(m *berth.MemberMove) {
	conditions := &m.Status.Conditions
	meta.RemoveStatusCondition(conditions, string(ConditionRequested))
	meta.RemoveStatusCondition(conditions, ConditionFirstRequested)
	if a.State == "" {
		return
	}
	onPod := a.Condition()
	*conditions = append(*conditions, metav1.Condition{
		Type:               string(onPod.Type),
		Status:             metav1.ConditionStatus(onPod.Status),
		Reason:             onPod.Reason,
		Message:            onPod.Message,
		LastTransitionTime: onPod.LastTransitionTime,
	})
	if a.Since.IsZero() {
		return
	}
	*conditions = append(*conditions, metav1.Condition{
		Type:               ConditionFirstRequested,
		Status:             metav1.ConditionTrue,
		Reason:             string(Asked),
		Message:            "The attempts to get a node are counted from this time",
		LastTransitionTime: metav1.NewTime(a.Since),
	})
}
