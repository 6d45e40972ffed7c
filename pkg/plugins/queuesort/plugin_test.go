package queuesort_test

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
)

func enqueue(r *rig.Rig, name string, priority int32, hasData bool) *v1.PersistentVolumeClaim {
	pod, claims := fixture.Member(fixture.StatefulSet(name, 1, "1", "1Gi"), 0)
	pod.Spec.Priority = &priority
	if hasData {
		fixture.Bind(claims[0], fixture.NodeName(0))
	}
	r.Scheduler.SchedulingQueue.Add(r.Context(), r.Add(pod, claims...))
	return claims[0]
}

func pop(t *testing.T, r *rig.Rig, count int) (names []string) {
	t.Helper()
	for range count {
		entity, err := r.Scheduler.NextEntity(klog.Logger{})
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, entity.GetName())
	}
	return names
}

func TestPriorityComesFirstAndThenTheMembersThatReturn(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Config{})
	enqueue(r, "low-returning", -1, true)
	enqueue(r, "new", 0, false)
	enqueue(r, "newer", 0, false)
	enqueue(r, "returning", 0, true)
	enqueue(r, "high-new", 1, false)
	want := []string{"high-new-0", "returning-0", "new-0", "newer-0", "low-returning-0"}
	if got := pop(t, r, len(want)); !slices.Equal(got, want) {
		t.Errorf("the order is %v, want %v", got, want)
	}
}

// There are enough pods for the plugin to sweep its notes.
func TestAClaimThatIsBoundWhileItsPodIsQueuedDoesNotUpsetTheOrder(t *testing.T) {
	t.Parallel()
	r := rig.Start(t, rig.Config{})
	want := []string{"first-0"}
	enqueue(r, "first", 0, false)
	for i := range 1100 {
		name := fmt.Sprint("db", i)
		fixture.Bind(enqueue(r, name, 0, false), fixture.NodeName(0))
		want = append(want, name+"-0")
	}
	if got := pop(t, r, len(want)); !slices.Equal(got, want) {
		t.Errorf("the order begins with %v, want that of arrival", got[:5])
	}
}
