package plugins_test

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/scheduler/state/promises"
)

func (r *rig) blockedByASeat(name string) {
	r.t.Helper()
	r.create(newPod(name, memberCPU))
	r.eventually(name+" is refused for a seat", func() bool { return strings.Contains(whyWaiting(r.pod(name)), "seat") })
}

func TestPlannedSeatsExpireWithTheirDisk(t *testing.T) {
	r := start(t, setup{zones: threeZones})
	r.addGroup(3, "db-0")
	r.awaitBound("db-0")
	r.awaitPromises(promises.Counts{PlannedSeats: 2})
	r.blockedByASeat("other")

	r.clock.Step(11 * time.Minute)
	r.awaitBound("other")
	r.awaitNothingHeld()
}

func TestASeatDoesNotAgeWhileItsNodeIsCordoned(t *testing.T) {
	r := start(t, setup{zones: threeZones})
	r.addGroup(3, members...)
	nodes := r.awaitBound(members...)
	cordon := func(node, value string) {
		r.must(created(r.client.CoreV1().Nodes().Patch(t.Context(), node, types.MergePatchType,
			[]byte(`{"spec": {"unschedulable": `+value+`}}`), metav1.PatchOptions{})))
		r.eventually("the scheduler sees the node change", func() bool {
			return r.state.Objects.Node(node).Spec.Unschedulable == (value == "true")
		})
	}
	cordon(nodes[0], "true")
	r.delete("db-0")
	r.delete("db-1")
	r.awaitPromises(promises.Counts{AbsentSeats: 2})

	// The other seat's end shows that the time has been counted.
	r.clock.Step(11 * time.Minute)
	r.awaitPromises(promises.Counts{AbsentSeats: 1})
	r.fill(nodes[1])
	cordon(nodes[0], "false")
	r.blockedByASeat("other")

	r.clock.Step(11 * time.Minute)
	if got := r.awaitBound("other")[0]; got != nodes[0] {
		t.Errorf("the pod is on %s, want %s", got, nodes[0])
	}
}
