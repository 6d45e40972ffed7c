package app

import (
	"context"
	"errors"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

func TestOnlyAPodThatIsSentBackIsRetriedWithoutAnEvent(t *testing.T) {
	t.Parallel()
	deferred := v1.PodCondition{Type: v1.PodResizePending, Status: v1.ConditionTrue, Reason: v1.PodReasonDeferred}
	for name, test := range map[string]struct {
		pod     v1.Pod
		retried bool
	}{
		"refused by a filter": {},
		"sent back":           {pod: v1.Pod{Spec: v1.PodSpec{NodeName: "a-1"}}, retried: true},
		"sent back, and its gang is ignored": {
			pod: v1.Pod{Spec: v1.PodSpec{NodeName: "a-1", SchedulingGroup: &v1.PodSchedulingGroup{}}}, retried: true,
		},
		"waiting to be resized": {
			pod: v1.Pod{Spec: v1.PodSpec{NodeName: "a-1"}, Status: v1.PodStatus{Conditions: []v1.PodCondition{deferred}}},
		},
	} {
		given := rejectionOf(&test.pod)
		var got *fwk.Status
		record := func(
			_ context.Context, _ framework.Framework, _ *framework.QueuedPodInfo, status *fwk.Status, _ *fwk.NominatingInfo, _ time.Time,
		) {
			got = status
		}
		retrying(record)(t.Context(), nil, &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: &test.pod}}, given, nil, time.Time{})

		rejection, _ := errors.AsType[*framework.FitError](got.AsError())
		if retried := rejection.Diagnosis.UnschedulablePlugins.Len() == 0; retried != test.retried {
			t.Errorf("%s: retried without an event = %t", name, retried)
		}
		if got.Code() != given.Code() || got.Message() != given.Message() {
			t.Errorf("%s: the pod is told %v, want %v", name, got, given)
		}
	}
}
