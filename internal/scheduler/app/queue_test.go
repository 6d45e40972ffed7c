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

func TestADepartureIsPutOnlyToThePodsThatItMayHelp(t *testing.T) {
	t.Parallel()
	waiting := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "waiting"}}
	for name, test := range map[string]struct {
		action fwk.ActionType
		pod    string
		want   bool
	}{
		"one that may help":    {action: fwk.Delete, pod: "helpful", want: true},
		"one that cannot":      {action: fwk.Delete, pod: "other"},
		"any pod that shrinks": {action: fwk.UpdatePodScaleDown, pod: "other", want: true},
	} {
		inner := &recordingQueue{pod: waiting}
		q := screenedQueue{SchedulingQueue: inner, helpedBy: func(gone *v1.Pod) func(*v1.Pod) bool {
			return func(pod *v1.Pod) bool { return gone.Name == "helpful" && pod == waiting }
		}}
		event := fwk.ClusterEvent{Resource: fwk.AssignedPod, ActionType: test.action}
		q.MoveAllToActiveOrBackoffQueue(klog.Background(), event, &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: test.pod}}, nil, nil)
		if inner.told != test.want {
			t.Errorf("%s: passed on = %t", name, inner.told)
		}
	}
}

func TestAStandbyIsToldOnlyOfWhatAPodMayBeHeldFor(t *testing.T) {
	t.Parallel()
	inGang := &v1.Pod{Spec: v1.PodSpec{SchedulingGroup: &v1.PodSchedulingGroup{}}}
	for name, test := range map[string]struct {
		resource fwk.EventResource
		object   any
		want     bool
	}{
		"a node":             {resource: fwk.Node, object: &v1.Node{}},
		"a free volume":      {resource: fwk.PersistentVolume, object: &v1.PersistentVolume{}},
		"a pod on a node":    {resource: fwk.AssignedPod, object: &v1.Pod{}},
		"a pod of a gang":    {resource: fwk.AssignedPod, object: inGang, want: true},
		"a claim on devices": {resource: fwk.ResourceClaim, want: true},
	} {
		leading := make(chan struct{})
		inner := &recordingQueue{}
		q := screenedQueue{SchedulingQueue: inner, leading: leading}
		event := fwk.ClusterEvent{Resource: test.resource, ActionType: fwk.Update}
		q.MoveAllToActiveOrBackoffQueue(klog.Background(), event, nil, test.object, nil)
		if inner.told != test.want {
			t.Errorf("%s: passed on by a standby = %t", name, inner.told)
		}
		close(leading)
		q.MoveAllToActiveOrBackoffQueue(klog.Background(), event, nil, test.object, nil)
		if !inner.told {
			t.Errorf("%s: not passed on by the leader", name)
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
