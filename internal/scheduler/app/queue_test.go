package app

import (
	"errors"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
)

func TestWhoIsConcernedByAnEvent(t *testing.T) {
	t.Parallel()
	plain := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db", UID: "db"}, Spec: v1.PodSpec{Volumes: []v1.Volume{
		{Name: "scratch", VolumeSource: v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}},
	}}}
	spread := &v1.Pod{ObjectMeta: plain.ObjectMeta, Spec: v1.PodSpec{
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

		defaults []v1.TopologySpreadConstraint
	}{
		"its own claim":                {object: claim("ns"), pod: plain, want: true},
		"a claim in another namespace": {object: claim("other"), pod: plain},
		"its own volume":               {object: volume(&v1.ObjectReference{Namespace: "ns", Name: "db-scratch"}), pod: plain, want: true},
		"a free volume":                {object: volume(nil), pod: plain, want: true},
		"another's volume":             {object: volume(&v1.ObjectReference{Namespace: "ns", Name: "x"}), pod: plain},
		"a new pod":                    {event: added, object: spread, pod: plain},
		"a new pod, for a hard spread": {event: added, object: plain, pod: spread, want: true},
		"a new pod, for the profile's hard spread": {
			event: added, object: plain, pod: plain, defaults: spread.Spec.TopologySpreadConstraints, want: true,
		},
		"a pod that shrinks": {
			event: fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: fwk.UpdatePodScaleDown}, object: spread, pod: plain, want: true,
		},
		"any deletion": {pod: plain, want: true},
	} {
		for _, stage := range stages {
			inner := &recordingQueue{SchedulingQueue: queueWith(t, test.pod, stage), pod: test.pod}
			q, err := screen(inner, cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{}), []config.KubeSchedulerProfile{{
				PluginConfig: []config.PluginConfig{{Args: &config.PodTopologySpreadArgs{DefaultConstraints: test.defaults}}},
			}})
			if err := errors.Join(err, q.pods.Add(test.pod)); err != nil {
				t.Fatal(err)
			}
			q.MoveAllToActiveOrBackoffQueue(klog.Background(), test.event, nil, test.object, nil)
			awaitsIt := test.want && stage != binding
			if want := awaitsIt || subjectOf(test.event, test.object) == anything; inner.told != want {
				t.Errorf("%s, for a pod that is %s: passed on = %t", name, stage, inner.told)
			}
		}
		if subjectOf(test.event, test.object) == anything && !test.want {
			t.Errorf("%s: is put to every pod", name)
		}
	}
}

// recordingQueue notes whether an event would be put to one pod.
type recordingQueue struct {
	queue.SchedulingQueue
	pod  *v1.Pod
	told bool
}

func (q *recordingQueue) MoveAllToActiveOrBackoffQueue(_ klog.Logger, _ fwk.ClusterEvent, _, _ any, check queue.PreEnqueueCheck) {
	q.told = check == nil || check(q.pod)
}
