package cycle_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
)

// seated returns three nodes of 4 CPUs, on each of which the group "orders" has a planned seat of 3.
func seated(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	set := fixture.StatefulSet("orders", 3, "3", "1Gi")
	r := rig.Start(t, rig.Config{Nodes: fixture.Nodes("a", "b", "c"), Disk: "10Gi", Objects: []runtime.Object{set}})
	r.Try(r.AddMember(set, 0))
	return r
}

func TestASeatsGroupIsNamedOnlyInItsOwnNamespace(t *testing.T) {
	r := seated(t)
	for namespace, want := range map[string]string{fixture.Namespace: "orders", "other": ""} {
		pod := fixture.Pod("stranger", "2")
		pod.Namespace = namespace
		attempt := r.Try(r.Add(pod))
		seat := attempt.Candidate.Seat()
		if seat == nil || seat.Group != want {
			t.Errorf("in namespace %s the seat in the way is %+v, want one of group %q", namespace, seat, want)
		}
		_, status := r.PostFilter(attempt)
		if named := strings.Contains(status.Message(), "orders"); named != (want != "") {
			t.Errorf("in namespace %s the event says %q", namespace, status.Message())
		}
	}
}

func TestWhoWouldTakeFromASeat(t *testing.T) {
	r := seated(t)
	for name, test := range map[string]struct {
		cpu      string
		priority int32
		want     v1.ResourceName
	}{
		"a pod that fits beside it":  {cpu: "1"},
		"a pod that does not":        {cpu: "2", want: v1.ResourceCPU},
		"a pod of a higher priority": {cpu: "2", priority: 1},
		"a pod of a lower priority":  {cpu: "2", priority: -1, want: v1.ResourceCPU},
	} {
		pod := fixture.Pod("stranger", test.cpu)
		pod.Spec.Priority = &test.priority
		candidate := r.Begin(r.Add(pod))
		got := candidate.CheckSeats(pod).Takes(r.Nodes()[0])
		noted := candidate.Seat() != nil
		if got != test.want || noted != (test.want != "") {
			t.Errorf("%s would take %q (a seat is noted: %t), want %q", name, got, noted, test.want)
		}
	}
}
