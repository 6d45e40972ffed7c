package planner_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/allowance"
	"berth.dev/berth/internal/model/refusal"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// nodesPerZone makes so many nodes of 4 CPUs in each of three zones.
func nodesPerZone(count int) []*v1.Node {
	return fixture.Nodes(slices.Repeat([]string{"a", "b", "c"}, count)...)
}

func startWithSets(t *testing.T, nodes []*v1.Node, sets ...*appsv1.StatefulSet) *rig.Rig {
	t.Helper()
	objects := make([]runtime.Object, len(sets))
	for i, set := range sets {
		objects[i] = set
	}
	return rig.Start(t, rig.Config{Nodes: nodes, Disk: "100Gi", Objects: objects})
}

func manySets(count int, replicas int32, cpu string, disks ...string) (sets []*appsv1.StatefulSet) {
	for i := range count {
		sets = append(sets, fixture.StatefulSet(fmt.Sprint("db", i), replicas, cpu, disks...))
	}
	return sets
}

func wantPlannedSeats(t *testing.T, r *rig.Rig, want int) {
	t.Helper()
	if got := r.State.Promises.Count().PlannedSeats; got != want {
		t.Errorf("there are %d planned seats, want %d", got, want)
	}
}

func TestOnePodThatDeclaresThousandsKeepsNoSeat(t *testing.T) {
	t.Parallel()
	set := fixture.StatefulSet("db", 2000, "1")
	annotated := fixture.Pod("claimant", "1")
	annotated.Labels = map[string]string{berth.LabelGroup: "claimant"}
	annotated.Annotations = map[string]string{berth.AnnotationMembers: "2000"}
	r := startWithSets(t, nodesPerZone(1), set)
	r.Reserve(r.Try(r.Add(annotated)))
	r.Reserve(r.Try(r.AddMember(set, 0)))

	wantPlannedSeats(t, r, 0)
	if attempt := r.Try(r.Add(fixture.Pod("other", "4"))); attempt.Node == "" {
		t.Errorf("another pod finds no node: %+v", attempt.Diagnosis)
	}
}

func TestAnOrderedSetKeepsAllItsSeatsInAFullCluster(t *testing.T) {
	t.Parallel()
	for _, size := range []int32{3, 5, 9} {
		set := fixture.StatefulSet("db", size, "4", "1Gi")
		r := startWithSets(t, nodesPerZone(3)[:size], set)
		r.Reserve(r.Try(r.AddMember(set, 0)))
		wantPlannedSeats(t, r, int(size)-1)
	}
}

func TestDozensOfSetsKeepAllTheirSeatsWhereThereIsRoom(t *testing.T) {
	t.Parallel()
	sets := manySets(36, 3, "250m", "1Gi")
	r := startWithSets(t, nodesPerZone(4), sets...)
	for _, set := range sets {
		r.Reserve(r.Try(r.AddMember(set, 0)))
	}
	wantPlannedSeats(t, r, 72)
}

func TestManyGroupsOfOneNamespaceLeaveAsMuchAsTheyKeep(t *testing.T) {
	t.Parallel()
	sets := manySets(12, allowance.MaxAhead, "1")
	r := startWithSets(t, nodesPerZone(5), sets...)
	r.Reserve(r.Try(r.AddMember(sets[0], 0)))
	wantPlannedSeats(t, r, 15)
	r.Reserve(r.Try(r.AddMember(sets[1], 0)))
	// Two pods have 2 of the 60 CPUs, and the seats half of the rest.
	wantPlannedSeats(t, r, 29)

	for _, set := range sets[2:] {
		r.Reserve(r.Try(r.AddMember(set, 0)))
	}
	wantPlannedSeats(t, r, 29)
}

func TestAGroupWaitsForItsNamespacesSeatsRatherThanStartWithoutThem(t *testing.T) {
	t.Parallel()
	for name, sets := range map[string][]*appsv1.StatefulSet{"CPU": manySets(6, 3, "4", "1Gi"), "disk": manySets(6, 3, "10m", "100Gi")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sets[5].Namespace = "neighbour"
			r := startWithSets(t, nodesPerZone(6), sets...)
			for _, set := range sets[:4] {
				r.Reserve(r.Try(r.AddMember(set, 0)))
			}
			fifth := r.AddMember(sets[4], 0)
			why, waits := r.Try(fifth).Decision.Refusal.(refusal.SeatsInUse)
			if !waits || why.Held != allowance.Floor || why.Wanted != 2 {
				t.Errorf("the fifth group is refused with %+v, want SeatsInUse", why)
			}
			r.Reserve(r.Try(r.AddMember(sets[5], 0)))
			wantPlannedSeats(t, r, allowance.Floor+2)

			r.Reserve(r.Try(r.AddMember(sets[0], 1)))
			r.Reserve(r.Try(r.AddMember(sets[0], 2)))
			r.Reserve(r.Try(fifth))
			wantPlannedSeats(t, r, allowance.Floor+2)
		})
	}
}

func TestMembersWithGatedPodsCountAsMissing(t *testing.T) {
	t.Parallel()
	const size = 40
	r := startWithSets(t, nodesPerZone(4))
	var pod *v1.Pod
	for i := range size {
		pod = fixture.Pod("db-"+strconv.Itoa(i), "1")
		pod.Labels = map[string]string{berth.LabelGroup: "db"}
		if i < size-1 {
			pod.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "never"}}
		}
		r.Add(pod)
	}
	r.Reserve(r.Try(pod))
	wantPlannedSeats(t, r, 0)
}

func TestAGroupThatNeedsMoreThanItMayKeepIsCheckedAndStarts(t *testing.T) {
	t.Parallel()
	set := fixture.StatefulSet("db", 41, "1", "1Gi")
	small := startWithSets(t, nodesPerZone(1), set)
	wantCannotStart(t, small.Try(small.AddMember(set, 0)), 12)

	r := startWithSets(t, nodesPerZone(2), set)
	second := r.AddMember(set, 1)
	if status := r.Reserve(r.Try(r.AddMember(set, 0))); !status.IsWait() {
		t.Fatalf("Permit gave db-0 %v, want it to wait for db-1", status)
	}
	wantPlannedSeats(t, r, 1)
	if status := r.Reserve(r.Try(second)); !status.IsSuccess() {
		t.Errorf("Permit gave db-1 %v, want it to complete the plan", status)
	}
}
