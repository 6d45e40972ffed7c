package planner_test

import (
	"fmt"
	"slices"
	"testing"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/refusal"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// unlike returns so many sizes, each a thousandth of a CPU above the last.
func unlike(count, milliCPU int) (cpus []string) {
	for i := range count {
		cpus = append(cpus, fmt.Sprint(milliCPU+i, "m"))
	}
	return cpus
}

func eightNodes(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	nodes := fixture.Nodes(slices.Repeat([]string{"a"}, 8)...)
	return rig.Start(t, rig.Config{Nodes: nodes, Policy: berth.Placement{Start: berth.StartAll}})
}

func TestAGroupDoesNotStartOnASearchThatSettledNothing(t *testing.T) {
	r := eightNodes(t)
	attempt := r.Try(addSized(r, 0, append(unlike(9, 3000), "100m")...)[0])
	why, refused := attempt.Decision.Refusal.(refusal.PlanNotFound)
	if !refused || why.Best.Fit != 9 || !attempt.Decision.Unplanned {
		t.Errorf("db-0 got node %q and refusal %+v, want PlanNotFound with room for 9", attempt.Node, attempt.Decision.Refusal)
	}
	wantPlannedSeats(t, r, 0)
}

func TestTheSearchEndsOnceTheNodesCouldHoldNoMore(t *testing.T) {
	r := eightNodes(t)
	wantCannotStart(t, r.Try(addSized(r, 0, unlike(9, 3000)...)[0]), 8)
}

// In the order of their ordinals, the small members leave no node whole for the large ones.
func TestBeyondItsLimitTheSearchTriesTheLargestMembersFirst(t *testing.T) {
	r := eightNodes(t)
	r.Try(addSized(r, 0, slices.Concat(unlike(10, 1000), unlike(3, 3900))...)[0])
	wantPlannedSeats(t, r, 13)
}

func TestAPlanCountsTheAttachmentsOfMembersWithoutPods(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limits []int32
		fit    int
	}{
		"too few on the other nodes":    {limits: []int32{2, 1, 1}, fit: 1},
		"too few for two on one node":   {limits: []int32{3}, fit: 1},
		"just enough for two on a node": {limits: []int32{4}, fit: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set := fixture.StatefulSet("db", 3, "1", "1Gi", "1Gi")
			nodes := nodesPerZone(1)[:len(c.limits)]
			_, drivers, _ := fixture.LocalDisks(nodes, "10Gi")
			objects := []runtime.Object{set}
			for i, limit := range c.limits {
				driver := storagev1.CSINodeDriver{Name: drivers[0].Name, Allocatable: &storagev1.VolumeNodeResources{Count: &limit}}
				objects = append(objects, &storagev1.CSINode{
					ObjectMeta: metav1.ObjectMeta{Name: nodes[i].Name},
					Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{driver}},
				})
			}
			r := rig.Start(t, rig.Config{Nodes: nodes, Disk: "10Gi", Objects: objects, Policy: berth.Placement{Start: berth.StartAll}})
			wantCannotStart(t, r.Try(r.AddMember(set, 0)), c.fit)
		})
	}
}
