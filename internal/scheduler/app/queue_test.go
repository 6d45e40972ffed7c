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
	"k8s.io/kubernetes/pkg/scheduler/framework"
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
		for _, stage := range []stage{queued, inCycle, binding} {
			inner := &recordingQueue{pod: test.pod, stage: stage}
			q, err := screen(inner, cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{}), []config.KubeSchedulerProfile{{
				PluginConfig: []config.PluginConfig{{Args: &config.PodTopologySpreadArgs{DefaultConstraints: test.defaults}}},
			}})
			if err := errors.Join(err, q.pods.Add(test.pod)); err != nil {
				t.Fatal(err)
			}
			q.MoveAllToActiveOrBackoffQueue(klog.Background(), test.event, nil, test.object, nil)
			if want := test.want && stage != binding || subjectOf(test.event, test.object) == ""; inner.told != want {
				t.Errorf("%s, for a pod that is %s: passed on = %t", name, stage, inner.told)
			}
		}
		if subjectOf(test.event, test.object) == "" && !test.want {
			t.Errorf("%s: is put to every pod", name)
		}
	}
}

type stage string

const queued, inCycle, binding stage = "queued", "in a cycle", "binding"

// recordingQueue knows of one pod.
type recordingQueue struct {
	queue.SchedulingQueue
	pod   *v1.Pod
	stage stage
	told  bool
}

func (q *recordingQueue) MoveAllToActiveOrBackoffQueue(_ klog.Logger, _ fwk.ClusterEvent, _, _ any, check queue.PreEnqueueCheck) {
	q.told = check == nil || check(q.pod)
}

func (q *recordingQueue) InFlightPods() []*v1.Pod {
	if q.stage == inCycle {
		return []*v1.Pod{q.pod}
	}
	return nil
}

func (q *recordingQueue) GetPod(name, namespace string, _ *v1.PodSchedulingGroup) (*framework.QueuedPodInfo, bool) {
	return nil, q.stage == queued && name == q.pod.Name && namespace == q.pod.Namespace
}
