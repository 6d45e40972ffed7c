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
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Four members run in the zones a, a, b and c, and the home of the fifth is drained. Zone d would spread them best, but its
// other node lacks the room. One more node has it.
func TestAPodThatNoLongerWaitsForRoomStillTakesANodeThatHasIt(t *testing.T) {
	t.Parallel()
	const home, small, large = 4, 5, 6
	impatient := berth.Placement{ReturnTimeout: &metav1.Duration{}}
	for name, test := range map[string]struct {
		policy    berth.Placement
		age       time.Duration
		lone      bool
		largeZone string
		want      int
	}{
		"Preferred":                {policy: berth.Placement{Enforcement: berth.EnforcementPreferred}, largeZone: "b", want: large},
		"no returnTimeout":         {policy: impatient, largeZone: "b", want: large},
		"an old pod":               {age: time.Hour, largeZone: "b", want: large},
		"an old pod in no group":   {age: time.Hour, lone: true, largeZone: "b", want: large},
		"but not against the caps": {policy: impatient, largeZone: "a", want: small},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			nodes := fixture.Nodes("a", "a", "b", "c", "d", "d", test.largeZone)
			nodes[home].Spec.Unschedulable = true
			set := fixture.StatefulSet("db", 5, "3", "8Gi")
			pod, claims := fixture.Member(set, 4)
			claim, filler := claims[0], claims[0].DeepCopy()
			if test.lone {
				claim.Name, claim.Labels = "lone", nil
				pod = lonePodPreferring(nodes[small], claim)
			}
			pv := fixture.Bind(claim, "")
			pv.Spec.NodeAffinity, pv.Spec.CSI = nil, &v1.CSIPersistentVolumeSource{}
			claim.Annotations = map[string]string{volume.AnnBindCompleted: "yes", volume.AnnSelectedNode: nodes[home].Name}
			claim.Status.Phase = v1.ClaimBound
			filler.ObjectMeta = metav1.ObjectMeta{
				Namespace: claim.Namespace, Name: "filler", UID: "filler", Annotations: map[string]string{volume.AnnSelectedNode: nodes[small].Name},
			}
			filler.Spec.StorageClassName = claim.Spec.StorageClassName
			pv.ResourceVersion, claim.ResourceVersion, filler.ResourceVersion = "1", "1", "1"
			s := newScene(t, set, rig.Config{Nodes: nodes, Disk: "10Gi", Policy: test.policy, Objects: []runtime.Object{pv, claim, filler}})
			s.pass(0)
			for i := range home {
				s.RunMember(set, i, nodes[i].Name)
			}
			pod.CreationTimestamp = metav1.NewTime(s.State.Clock.Now().Add(-test.age))
			s.Add(pod)

			if attempt := s.Try(pod); attempt.Node != nodes[test.want].Name {
				t.Errorf("it got node %q, want %s: %+v", attempt.Node, nodes[test.want].Name, attempt.Diagnosis)
			}
		})
	}
}

func lonePodPreferring(node *v1.Node, claim *v1.PersistentVolumeClaim) *v1.Pod {
	pod := fixture.Pod("lone", "3")
	pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{
		PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
	}}}
	preference := v1.PreferredSchedulingTerm{Weight: 100, Preference: fixture.OnNodes(node.Name).NodeSelectorTerms[0]}
	pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{preference},
	}}
	return pod
}
