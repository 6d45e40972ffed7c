package integration

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/test/internal/observe"
)

func TestANewGroupPreemptsForAllItsMembersAndNoMore(t *testing.T) {
	for name, policy := range podPolicies {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 2})
			var fillers []*corev1.Pod
			for node := range w.nodes {
				fillers = append(fillers, w.occupy(w.short(node)))
			}
			w.statefulSet("db", 3, policy, oneANode, outranking)
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
			w.wantUnevicted(3, fillers...)
		})
	}
}

func TestAPinnedMemberPreemptsOnItsNode(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 2, "b": 1, "c": 1})
	w.addData("db", local, "a1", "b1", "c1")
	squatter, bystander := w.occupy("a1"), w.occupy("a2")
	w.statefulSet("db", 3, oneANode, outranking)
	w.wantOn(w.awaitRunning("db", 3)[0], "a1")
	w.wantUnevicted(0, squatter)
	w.wantUnevicted(1, bystander)
}

func TestNobodyIsEvictedForAGroupThatCannotStart(t *testing.T) {
	for name, policy := range podPolicies {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"}, node{name: "c1", zone: "c", disk: "1Gi"})
			fillers := []*corev1.Pod{w.occupy("a1"), w.occupy("b1", outranking), w.occupy("c1")}
			w.statefulSet("db", 3, policy, oneANode, volumes("10Gi"), outranking)
			w.awaitRefused("db-0", "Preemption would not make enough room")
			w.wantUnevicted(3, fillers...)
			w.wantNoVolumes("db")
		})
	}
}

func TestPreemptionLeavesEveryGroupItsQuorum(t *testing.T) {
	for name, policy := range podPolicies {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 1, "b": 1, "c": 1})
			w.statefulSet("low", 3, parallel, oneANode)
			low := w.awaitRunning("low", 3)

			// One member can be spared, and that is not enough to start.
			w.statefulSet("db", 3, policy, oneANode, outranking)
			w.awaitRefused("db-0", "low below its quorum")
			w.wantUnevicted(3, low...)

			w.addNodes(node{name: "a2", zone: "a"})
			w.eventually("two members run, and the third is refused for the quorum", func() bool {
				pods := w.podsOf("db")
				return len(observe.Only(pods, observe.IsReady)) == 2 && len(observe.Only(pods, func(pod *corev1.Pod) bool {
					return observe.IsRefused(pod) && strings.Contains(observe.WhyWaiting(pod), "preemption: it would take")
				})) == 1
			})
			w.wantUnevicted(2, low...)
		})
	}
}

func TestPodsThatPreemptAtOnceShareWhatAGroupCanSpare(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.statefulSet("low", 3, parallel, oneANode)
	low := w.awaitRunning("low", 3)
	w.numberedPods("urgent", 3, oneANode, outranking, gated)
	w.ungateAll("urgent", 3)
	_, waiting := w.awaitOutcome("urgent", 1, 2)
	for _, pod := range waiting {
		w.awaitRefused(pod.Name, "below its quorum")
	}
	w.wantUnevicted(2, low...)
}

func TestPreemptionGivesUpWhenTheDefaultSchedulerKeepsRefilling(t *testing.T) {
	const rounds, halves = 5, 2
	w := newWorld(t)
	w.addZones(zones{"a": 1})
	web := w.newWorkload([]option{labelled("app", "web"), cpu("4"), slowToStop, scheduledBy(corev1.DefaultSchedulerName)})
	_, err := w.Client.AppsV1().Deployments(w.namespace).Create(w.ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(halves)), Selector: &metav1.LabelSelector{MatchLabels: web.Labels},
			Template: web.PodTemplateSpec,
		},
	}, metav1.CreateOptions{})
	w.must(err)
	w.awaitRunning("web", halves)
	w.statefulSet("db", 1, oneANode, outranking)

	// A victim stops only while the other half of the node is taken, so the default scheduler wins every round.
	stopped := sets.New[string]()
	w.eventually("db-0 gives up", func() bool {
		onNode := observe.Only(w.podsOf("web"), func(pod *corev1.Pod) bool {
			return pod.Spec.NodeName != "" && !stopped.Has(pod.Name)
		})
		victims := observe.Only(onNode, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		if len(onNode) == halves && len(victims) > 0 {
			stopped.Insert(victims[0].Name)
			w.letStop(victims[0].Name)
		}
		db := w.podsOf("db")
		return len(victims) == 0 && len(db) == 1 && strings.Contains(observe.WhyWaiting(db[0]), "stopped after 5 rounds")
	})
	w.awaitRunning("web", halves)
	if len(stopped) < rounds || len(stopped) > rounds*halves {
		t.Errorf("%d pods were evicted, want one or two in each of %d rounds", len(stopped), rounds)
	}
	w.wantNoVolumes("db")
}
