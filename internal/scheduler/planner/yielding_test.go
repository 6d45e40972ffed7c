package planner_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// volumeOf returns a member's claim and its volume, which some nodes reach.
func volumeOf(set *appsv1.StatefulSet, ordinal int, nodes ...string) []runtime.Object {
	_, claims := fixture.Member(set, ordinal)
	pv := fixture.Bind(claims[0], nodes[0])
	pv.Spec.NodeAffinity.Required = fixture.OnNodes(nodes...)
	claims[0].Annotations = map[string]string{volume.AnnBindCompleted: "yes"}
	claims[0].Status.Phase = v1.ClaimBound
	pv.ResourceVersion, claims[0].ResourceVersion = "1", "1"
	return []runtime.Object{pv, claims[0]}
}

func TestAMemberThatHoldsUpAnotherDoesNotWaitForItsZone(t *testing.T) {
	t.Parallel()
	// db-0 is to be placed anew, and zone c is full. db-1 runs in zone a, and db-2 has its data in zone b and no pod.
	const runs, spare, away, full = 0, 1, 2, 3
	cases := map[string]struct {
		policy   berth.Placement
		parallel bool
		cordon   []int
		// outranks lets db-0 preempt in zone c.
		outranks           bool
		wantHeld, wantNode bool
	}{
		"an ordered set":                 {wantHeld: true, wantNode: true},
		"a parallel set":                 {parallel: true},
		"the other could not return":     {cordon: []int{away}},
		"its zone is to be survived":     {policy: berth.Placement{Survive: v1.LabelTopologyZone}, wantHeld: true},
		"its node is to be survived":     {policy: berth.Placement{Survive: v1.LabelHostname}, wantHeld: true, wantNode: true},
		"only a shared node is left":     {policy: berth.Placement{Survive: v1.LabelHostname}, cordon: []int{spare}, wantHeld: true},
		"the group serves without it":    {policy: berth.Placement{Quorum: berth.QuorumAnyCopy}},
		"it can preempt in its own zone": {outranks: true, wantHeld: true},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := fixture.Nodes("a", "a", "b", "c")
			for _, node := range c.cordon {
				nodes[node].Spec.Unschedulable = true
			}
			set := fixture.StatefulSet("db", 3, "1", "1Gi")
			if c.parallel {
				set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
			}
			s := newScene(t, set, rig.Config{Nodes: nodes, Disk: "10Gi", Policy: c.policy, Objects: volumeOf(set, 2, nodes[away].Name)})
			s.RunMember(set, 1, nodes[runs].Name)
			s.Fill(nodes[full].Name)
			pod, claims := fixture.Member(set, 0)
			if c.outranks {
				pod.Spec.Priority = new(int32(10))
			}

			attempt := s.Try(s.Add(pod, claims...))

			decision := attempt.Decision
			if held := slices.Equal(decision.HeldUp, []string{"db-2"}); held != c.wantHeld {
				t.Errorf("it holds up %v, want db-2 to be held up: %t", decision.HeldUp, c.wantHeld)
			}
			want := ""
			if c.wantNode {
				want = nodes[spare].Name
			}
			if attempt.Node != want || decision.Yields != c.wantNode {
				t.Errorf("it got node %q and yields: %t, want node %q", attempt.Node, decision.Yields, want)
			}
		})
	}
}

func TestAMemberDoesNotYieldForOneThatAnotherWouldHoldUpNext(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("a", "a", "b", "c")
	nodes[0].Spec.Unschedulable = true
	set := fixture.StatefulSet("db", 3, "1", "1Gi")
	objects := slices.Concat(volumeOf(set, 1, nodes[0].Name), volumeOf(set, 2, nodes[2].Name))
	s := newScene(t, set, rig.Config{Nodes: nodes, Disk: "10Gi", Objects: objects})
	s.Fill(nodes[3].Name)
	pod, claims := fixture.Member(set, 0)

	attempt := s.Try(s.Add(pod, claims...))

	if attempt.Node != "" || len(attempt.Decision.HeldUp) > 0 {
		t.Errorf("it got node %q and holds up %v, want it to wait", attempt.Node, attempt.Decision.HeldUp)
	}
}

func TestAMemberWithDataThatHoldsUpAnotherSharesANodeAtOnce(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("a", "a", "a")
	nodes[0].Spec.Unschedulable = true
	set := fixture.StatefulSet("db", 3, "1", "1Gi")
	objects := slices.Concat(volumeOf(set, 0, nodes[0].Name, nodes[1].Name), volumeOf(set, 2, nodes[2].Name))
	s := newScene(t, set, rig.Config{Nodes: nodes, Disk: "10Gi", Objects: objects})
	s.RunMember(set, 1, nodes[1].Name)
	pod, _ := fixture.Member(set, 0)
	pod.CreationTimestamp = metav1.NewTime(s.State.Clock.Now())

	attempt := s.Try(s.Add(pod))

	if attempt.Node != nodes[1].Name || !attempt.Decision.Yields {
		t.Errorf("it got node %q and yields: %t, want %s", attempt.Node, attempt.Decision.Yields, nodes[1].Name)
	}
}
