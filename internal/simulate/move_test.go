package simulate_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// startMoving has the sets x and y, whose members run on the first three nodes. Each node has 10Gi left, and each volume has 6Gi.
func startMoving(t *testing.T, zones []string, change func(*snapshot.Snapshot)) scene {
	t.Helper()
	installDefaults()
	configuration, err := latest.Default()
	if err != nil {
		t.Fatal(err)
	}
	cluster := &snapshot.Snapshot{Nodes: fixture.Nodes(zones...)}
	cluster.Classes, cluster.Drivers, cluster.Capacities = fixture.LocalDisks(cluster.Nodes, "10Gi")
	cluster.StatefulSets = []*appsv1.StatefulSet{fixture.StatefulSet("x", 3, "1", "6Gi"), fixture.StatefulSet("y", 3, "1", "6Gi")}
	for _, set := range cluster.StatefulSets {
		for ordinal := range 3 {
			pod, claims := fixture.Member(set, ordinal)
			pod.Spec.NodeName = fixture.NodeName(ordinal)
			pod.Status = v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}}
			cluster.Pods = append(cluster.Pods, pod)
			cluster.Volumes = append(cluster.Volumes, fixture.Bind(claims[0], pod.Spec.NodeName))
			cluster.Claims = append(cluster.Claims, claims[0])
		}
	}
	change(cluster)
	sim, err := simulate.Start(t.Context(), cluster, configuration.Profiles)
	if err != nil {
		t.Fatal(err)
	}
	return scene{Simulation: sim, t: t}
}

// tryMove moves the member of a pod, which is in the database of the pod sibling.
func (s scene) tryMove(pod, sibling string) simulate.MoveResult {
	s.t.Helper()
	db := s.Cluster.Resolve(s.Cluster.KeyOf(s.pod(sibling)), nil, s.Cluster.Fleet())
	member := move.MemberOfPod(db, pod)
	m := &berth.MemberMove{ObjectMeta: metav1.ObjectMeta{Namespace: fixture.Namespace}, Spec: berth.MemberMoveSpec{Pod: pod}}
	if err := move.NewScene(s.Judge(), db, move.Surroundings{}).Describe(m, member); err != nil {
		s.t.Fatal(err)
	}
	m.Status.Claims = move.Identify(move.ClaimsOf(member))
	result, err := s.TryMove(s.t.Context(), m)
	if err != nil {
		s.t.Fatal(err)
	}
	return result
}

func TestALaterMoveFindsTheRoomOfAnEarlierOneTaken(t *testing.T) {
	t.Parallel()
	s := startMoving(t, []string{"a", "b", "c", "a"}, func(*snapshot.Snapshot) {})
	if got := s.tryMove("x-0", "x-1"); got != (simulate.MoveResult{Node: fixture.NodeName(3)}) {
		t.Fatalf("the first move: %+v", got)
	}
	member := s.Cluster.Resolve(s.Cluster.KeyOf(s.pod("x-0")), nil, s.Cluster.Fleet()).Member("x-0")
	if !member.Serving() || member.Pin.Node != fixture.NodeName(3) {
		t.Errorf("after its move the member is %+v", member)
	}

	before := s.pod("y-0")
	if got := s.tryMove("y-0", "y-1"); got.Node != "" || !strings.Contains(got.Lacks, "6Gi needed, 4Gi at best") {
		t.Errorf("the second move: %+v", got)
	}
	if s.pod("y-0") != before || s.State.Promises.Count().PlannedSeats != 0 || len(s.State.Moves.All()) != 0 {
		t.Error("a move without room has changed the simulation")
	}
}

func TestAMemberWithoutAPodIsMovedToo(t *testing.T) {
	t.Parallel()
	for name, withoutSet := range map[string]bool{"of a StatefulSet": false, "of an operator": true} {
		s := startMoving(t, []string{"a", "b", "c", "a"}, func(cluster *snapshot.Snapshot) {
			cluster.Drivers = nil
			cluster.Nodes = cluster.Nodes[1:]
			for _, set := range cluster.StatefulSets {
				set.Spec.Template.Spec.SchedulerName = v1.DefaultSchedulerName // Its pod is then not made again by itself.
			}
			if withoutSet {
				cluster.StatefulSets = nil
				for i, pod := range cluster.Pods[:3] {
					pod.OwnerReferences = nil
					pod.Labels = map[string]string{berth.LabelGroup: "x", berth.LabelMember: pod.Name}
					cluster.Claims[i].Labels = pod.Labels
				}
			}
			cluster.Pods = slices.Delete(cluster.Pods, 0, 1)
		})
		got := s.tryMove("x-0", "x-1")
		if got != (simulate.MoveResult{Node: fixture.NodeName(3), DiskUnknown: true}) || s.pod("x-0").Spec.NodeName != got.Node {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
