package observe

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func podOn(node string, conditions ...corev1.PodCondition) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{NodeName: node}, Status: corev1.PodStatus{Conditions: conditions}}
}

func unscheduled(reason string) corev1.PodCondition {
	return corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason}
}

func TestOnlyAPodThatFoundNoNodeIsRefusedAndOnlyOneThatStaysIsReady(t *testing.T) {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	leaving := podOn("n", ready)
	leaving.DeletionTimestamp = new(metav1.Now())

	for name, tc := range map[string]struct {
		pod                    *corev1.Pod
		wantRefused, wantReady bool
	}{
		"not tried yet":         {pod: podOn("")},
		"gated":                 {pod: podOn("", unscheduled(corev1.PodReasonSchedulingGated))},
		"after an error":        {pod: podOn("", unscheduled(corev1.PodReasonSchedulerError))},
		"no node fits":          {pod: podOn("", unscheduled(corev1.PodReasonUnschedulable)), wantRefused: true},
		"bound after a refusal": {pod: podOn("n", unscheduled(corev1.PodReasonUnschedulable))},
		"ready":                 {pod: podOn("n", ready), wantReady: true},
		"being deleted":         {pod: leaving},
	} {
		t.Run(name, func(t *testing.T) {
			if got := IsRefused(tc.pod); got != tc.wantRefused {
				t.Errorf("IsRefused gives %t", got)
			}
			if got := IsReady(tc.pod); got != tc.wantReady {
				t.Errorf("IsReady gives %t", got)
			}
		})
	}
}

func TestSharesComeLargestFirst(t *testing.T) {
	pods := []*corev1.Pod{podOn("a"), podOn("b"), podOn("c"), podOn("b"), podOn("c")}
	spread := SpreadOf(pods, func(pod *corev1.Pod) string { return pod.Spec.NodeName })
	if got := spread.Shares(); !slices.Equal(got, []int{2, 2, 1}) {
		t.Errorf("the shares are %v, want 2, 2, 1", got)
	}
}
