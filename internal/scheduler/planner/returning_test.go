package planner_test

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/refusal"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAMemberWhoseVolumeCanFollowItKeepsTheCapsForAWhile(t *testing.T) {
	t.Parallel()
	zonal := &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
		MatchExpressions: []v1.NodeSelectorRequirement{{Key: v1.LabelTopologyZone, Operator: v1.NodeSelectorOpIn, Values: []string{"a"}}},
	}}}}
	cases := map[string]struct {
		affinity *v1.VolumeNodeAffinity
		policy   berth.Placement
		// nodeGone removes the drained node, so that no node could keep the caps.
		nodeGone bool
		// want is how long the member waits. It is negative if that has no end.
		want time.Duration
	}{
		"a zonal disk":                 {affinity: zonal, want: 2 * time.Minute},
		"a disk that reaches anywhere": {want: 2 * time.Minute},
		"the policy's own time": {
			affinity: zonal, policy: berth.Placement{ReturnTimeout: &metav1.Duration{Duration: time.Hour}}, want: time.Hour,
		},
		"Preferred":           {affinity: zonal, policy: berth.Placement{Enforcement: berth.EnforcementPreferred}},
		"survive":             {affinity: zonal, policy: berth.Placement{Survive: v1.LabelHostname}, want: -1},
		"no node to wait for": {affinity: zonal, nodeGone: true},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := fixture.Nodes("a", "a", "a")
			nodes[2].Spec.Unschedulable = true
			set := fixture.StatefulSet("db", 3, "1", "1Gi")
			pod, claims := fixture.Member(set, 2)
			pv := fixture.Bind(claims[0], "")
			pv.Spec.NodeAffinity = c.affinity
			claims[0].Annotations = map[string]string{volume.AnnBindCompleted: "yes", volume.AnnSelectedNode: nodes[2].Name}
			claims[0].Status.Phase = v1.ClaimBound
			pv.ResourceVersion, claims[0].ResourceVersion = "1", "1"
			s := newScene(t, set, rig.Config{Nodes: nodes, Disk: "10Gi", Policy: c.policy, Objects: []runtime.Object{pv, claims[0]}})
			s.pass(0)
			if c.nodeGone {
				s.RemoveNode(nodes[2])
			}
			s.RunMember(set, 0, nodes[0].Name)
			s.RunMember(set, 1, nodes[1].Name)
			pod.CreationTimestamp = metav1.NewTime(s.State.Clock.Now())
			s.Add(pod)

			if c.want > 0 {
				s.pass(c.want - time.Second)
				attempt := s.Try(pod)
				if _, says := attempt.Decision.Awaited.(refusal.KeepsCaps); attempt.Node != "" || !says {
					t.Fatalf("a second early, it got node %q and the refusal %v", attempt.Node, attempt.Decision.Awaited)
				}
				s.pass(time.Second)
			}
			if c.want < 0 {
				s.pass(24 * time.Hour)
			}
			attempt := s.Try(pod)
			if placed := attempt.Node != ""; placed != (c.want >= 0) {
				t.Fatalf("in the end it got node %q: %+v", attempt.Node, attempt.Diagnosis)
			}
			if node, placed := attempt.Decision.Problem.Fleet.Index(attempt.Node); placed && attempt.Decision.Problem.Warning(node) == "" {
				t.Error("it shares a node without a warning")
			}
			if attempt.Node != "" && !attempt.Decision.DoublesUp {
				t.Error("it will not be told when it can spread again")
			}
		})
	}
}

// Both members had 2 of a node's 4 CPUs, and the zone's other node is full. The one with the zonal disk returns with 3.
func TestAMemberThatCouldGoElsewhereSparesTheSeatOfOneThatCannot(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("a", "a")
	local, zonal := fixture.StatefulSet("local", 1, "2", "1Gi"), fixture.StatefulSet("zonal", 1, "3", "1Gi")
	_, localClaims := fixture.Member(local, 0)
	pod, zonalClaims := fixture.Member(zonal, 0)
	localVolume, zonalVolume := fixture.Bind(localClaims[0], nodes[0].Name), fixture.Bind(zonalClaims[0], "")
	zonalVolume.Spec.NodeAffinity.Required = fixture.OnNodes(nodes[0].Name, nodes[1].Name)
	zonalClaims[0].Annotations = map[string]string{volume.AnnBindCompleted: "yes"}
	zonalClaims[0].Status.Phase = v1.ClaimBound
	zonalVolume.ResourceVersion, zonalClaims[0].ResourceVersion = "1", "1"
	objects := []runtime.Object{local, localVolume, localClaims[0], zonalVolume, zonalClaims[0]}
	s := newScene(t, zonal, rig.Config{Nodes: nodes, Disk: "10Gi", Objects: objects})
	s.Run(fixture.Pod("filler", "4"), nodes[1].Name)
	pod.CreationTimestamp = metav1.NewTime(s.State.Clock.Now())
	s.Add(pod)

	if node := s.Try(pod).Node; node != "" {
		t.Errorf("at once, it got node %s", node)
	}
	s.pass(2 * time.Minute)
	if node := s.Try(pod).Node; node != nodes[0].Name {
		t.Errorf("after returnTimeout it got node %q, want %s", node, nodes[0].Name)
	}
}
