package planner_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/refusal"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// trio is a new group of three, db-0 to db-2, each of which needs most of a node. Only db-0 has a pod at first.
type trio struct {
	*rig.Rig
	set   *appsv1.StatefulSet
	first *v1.Pod
}

func newTrio(t *testing.T, start berth.Start, nodes []*v1.Node) *trio {
	t.Helper()
	t.Parallel()
	set := fixture.StatefulSet("db", 3, "3", "1Gi")
	set.Spec.Template.Spec.Priority = new(int32(10))
	r := rig.Start(t, rig.Config{Nodes: nodes, Disk: "10Gi", Objects: []runtime.Object{set}, Policy: berth.Placement{Start: start}})
	return &trio{Rig: r, set: set, first: r.AddMember(set, 0)}
}

// seats returns the node of each planned member.
func (g *trio) seats() map[string]string {
	nodes := map[string]string{}
	for member, seat := range g.State.Promises.View(g.State.Objects.KeyOf(g.first)).Planned {
		nodes[member] = seat.Node
	}
	return nodes
}

// block fills a node with a pod that the members cannot preempt.
func (g *trio) block(node string) {
	pod := fixture.Pod("blocker-"+node, "4")
	pod.Spec.Priority = new(int32(1000))
	g.Run(pod, node)
}

func (g *trio) zoneOf(node string) string {
	return g.State.Objects.Node(node).Labels[v1.LabelTopologyZone]
}

func wantCannotStart(t *testing.T, attempt *rig.Attempt, fit int) {
	t.Helper()
	why, refused := attempt.Decision.Refusal.(refusal.CannotStart)
	if !refused || why.Fit != fit {
		t.Errorf("%s got node %q and refusal %+v, want CannotStart with room for %d",
			attempt.Pod.Name, attempt.Node, attempt.Decision.Refusal, fit)
	}
}

func TestTheFirstMemberSeatsItsWholeGroup(t *testing.T) {
	g := newTrio(t, berth.StartQuorum, fixture.Nodes("a", "a", "a", "b", "c"))
	attempt := g.Try(g.first)
	seats := g.seats()

	var zones []string
	for _, node := range seats {
		zones = append(zones, g.zoneOf(node))
	}
	slices.Sort(zones)
	if diff := cmp.Diff([]string{"a", "b", "c"}, zones); diff != "" {
		t.Errorf("zones of the seats (-want +got):\n%s", diff)
	}
	if attempt.Node != seats["db-0"] || !attempt.Decision.PartOfStart {
		t.Errorf("db-0 got node %q (part of the start: %t), want its seat in %v", attempt.Node, attempt.Decision.PartOfStart, seats)
	}
}

func TestAQuorumStartsWithoutTheRest(t *testing.T) {
	g := newTrio(t, berth.StartQuorum, fixture.Nodes("a", "b", "c"))
	g.block(fixture.NodeName(2))
	if attempt := g.Try(g.first); attempt.Node == "" || len(g.seats()) != 2 {
		t.Errorf("db-0 got node %q and the seats are %v, want a node and two seats", attempt.Node, g.seats())
	}
}

func TestAGroupThatCannotStartHoldsNothing(t *testing.T) {
	g := newTrio(t, berth.StartAll, fixture.Nodes("a", "b", "c"))
	g.block(fixture.NodeName(2))
	wantCannotStart(t, g.Try(g.first), 2)
	if seats := g.seats(); len(seats) > 0 {
		t.Errorf("it has the seats %v", seats)
	}
}

func TestAPlanLeavesTheOnlyLargeNodeToTheLargeMember(t *testing.T) {
	nodes := fixture.Nodes("a", "b", "c")
	nodes[0].Status.Allocatable[v1.ResourceCPU] = resource.MustParse("6")
	g := newTrio(t, berth.StartAll, nodes)
	large, claims := fixture.Member(g.set, 2)
	large.Spec.Containers[0].Resources.Requests[v1.ResourceCPU] = resource.MustParse("6")
	g.Add(large, claims...)

	g.Try(g.first)
	if seats := g.seats(); len(seats) != 3 || seats["db-2"] != nodes[0].Name {
		t.Errorf("the seats are %v, want three, with db-2 on %s", seats, nodes[0].Name)
	}
}

func TestAPlanCountsOnPreemptionOnlyWhereItMust(t *testing.T) {
	g := newTrio(t, berth.StartAll, fixture.Nodes("a", "b", "c"))
	filler := g.Fill(fixture.NodeName(2))
	g.Try(g.first)

	planned := g.State.Promises.View(g.State.Objects.KeyOf(g.first)).Planned
	if len(planned) != 3 {
		t.Fatalf("the seats are %v, want three", planned)
	}
	for member, seat := range planned {
		mustEvict := seat.Node == filler.Spec.NodeName
		if seat.Evicts.Has(filler.UID) != mustEvict {
			t.Errorf("%s on %s may evict %v", member, seat.Node, seat.Evicts)
		}
	}
}

func TestALaterMemberTakesItsSeat(t *testing.T) {
	g := newTrio(t, berth.StartAll, fixture.Nodes("a", "a", "b", "b", "c", "c"))
	g.Reserve(g.Try(g.first))
	seat := g.seats()["db-1"]
	// The other node of its zone is emptier from here on, and would win without the plan.
	g.Run(fixture.Pod("neighbour", "1"), seat)

	if attempt := g.Try(g.AddMember(g.set, 1)); attempt.Node != seat {
		t.Errorf("db-1 got node %q, want its seat on %q", attempt.Node, seat)
	}
}

func TestAMemberWhoseSeatIsTakenGoesWhereThePlanStaysWhole(t *testing.T) {
	g := newTrio(t, berth.StartAll, fixture.Nodes("a", "a", "b", "b", "c", "c"))
	g.Try(g.first)
	before := g.seats()
	g.block(before["db-1"])

	node := g.Try(g.AddMember(g.set, 1)).Node
	if node == "" || node == before["db-1"] || g.zoneOf(node) != g.zoneOf(before["db-1"]) {
		t.Errorf("db-1 got node %q, want the other one in the zone of %s", node, before["db-1"])
	}
	if after := g.seats(); !maps.Equal(before, after) {
		t.Errorf("the seats changed from %v to %v", before, after)
	}
}

func TestAPlanThatCannotBeFollowedIsWithdrawn(t *testing.T) {
	g := newTrio(t, berth.StartAll, fixture.Nodes("a", "b", "c"))
	g.Try(g.first)
	g.block(g.seats()["db-1"])

	wantCannotStart(t, g.Try(g.AddMember(g.set, 1)), 2)
	if seats := g.seats(); len(seats) > 0 {
		t.Errorf("the seats %v are left", seats)
	}
}

func TestANewPlanWaitsForTheMembersAtPermit(t *testing.T) {
	g := newTrio(t, berth.StartAll, fixture.Nodes("a", "b", "c"))
	second := g.AddMember(g.set, 1)
	if status := g.Reserve(g.Try(g.first)); !status.IsWait() {
		t.Fatalf("Permit gave db-0 %v, want it to wait for db-1", status)
	}
	g.block(g.seats()["db-1"])

	if diff := cmp.Diff(refusal.Refusal(refusal.Replanning{Group: "db"}), g.Try(second).Decision.Refusal); diff != "" {
		t.Errorf("the refusal of db-1 (-want +got):\n%s", diff)
	}
	if seats := g.seats(); len(seats) > 0 {
		t.Errorf("the seats %v are left", seats)
	}
}
