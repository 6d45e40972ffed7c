package scheduler

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

func TestWhoIsConcernedByAnEvent(t *testing.T) {
	t.Parallel()
	plain := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db"}, Spec: v1.PodSpec{Volumes: []v1.Volume{
		{Name: "scratch", VolumeSource: v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}},
	}}}
	spread := &v1.Pod{Spec: v1.PodSpec{
		TopologySpreadConstraints: []v1.TopologySpreadConstraint{{WhenUnsatisfiable: v1.DoNotSchedule}},
	}}
	claim := func(namespace string) any {
		return &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "db-scratch"}}
	}
	volume := func(ref *v1.ObjectReference) any {
		return &v1.PersistentVolume{Spec: v1.PersistentVolumeSpec{ClaimRef: ref}}
	}
	added := fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: fwk.Add}
	for name, test := range map[string]struct {
		event  fwk.ClusterEvent
		object any
		pod    *v1.Pod
		want   bool
	}{
		"its own claim":                {object: claim("ns"), pod: plain, want: true},
		"a claim in another namespace": {object: claim("other"), pod: plain},
		"its own volume":               {object: volume(&v1.ObjectReference{Namespace: "ns", Name: "db-scratch"}), pod: plain, want: true},
		"a free volume":                {object: volume(nil), pod: plain, want: true},
		"another's volume":             {object: volume(&v1.ObjectReference{Namespace: "ns", Name: "x"}), pod: plain},
		"a new pod":                    {event: added, object: spread, pod: plain},
		"a new pod, for a hard spread": {event: added, object: plain, pod: spread, want: true},
		"a pod that shrinks": {
			event: fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: fwk.UpdatePodScaleDown}, object: spread, pod: plain, want: true,
		},
		"any deletion": {pod: plain, want: true},
	} {
		if check := concerned(test.event, test.object); (check == nil || check(test.pod)) != test.want {
			t.Errorf("%s: concerned = %t", name, !test.want)
		}
	}
}
