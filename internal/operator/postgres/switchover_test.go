package postgres

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/operator"
)

func TestAPrimaryWhosePodIsDeletedHasNotFailedOver(t *testing.T) {
	r := &Reconciler{Dependencies: operator.Dependencies{Clock: clocktesting.NewFakePassiveClock(now), Recorder: &events.FakeRecorder{}}}
	for isDeleted, want := range map[bool]int32{true: 0, false: 1} {
		before := viewOf(3, "primary", "", "")
		before.cluster.Status.Primary = "db-0"
		if isDeleted {
			before.all[0].pod.DeletionTimestamp = new(metav1.NewTime(now))
		}
		r.followPrimary(t.Context(), before)

		after := viewOf(3, "gone", "", "primary")
		after.cluster = before.cluster
		r.followPrimary(t.Context(), after)
		if status := after.cluster.Status; status.Failovers != want || status.Switchover != nil || status.Primary != "db-2" {
			t.Errorf("the pod was deleted: %t, and the status is %+v", isDeleted, status)
		}
	}
}
