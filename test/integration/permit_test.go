package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
)

// together keeps the group db from starting until all three of its pods exist, since none waits for one that does not.
func (w *world) together(create func()) {
	w.t.Helper()
	uncordon := w.cordon("b1")
	create()
	w.awaitFirstOutcome("db", 0, 3)
	uncordon()
}

// awaitTwoAtPermit waits until two members of db wait for the third, whose victim on c1 is slow to stop. It returns the
// one in zone a.
func (w *world) awaitTwoAtPermit() *corev1.Pod {
	w.t.Helper()
	w.awaitPodThat("filler-c1", "is evicted", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	w.awaitExpectedIn("db", "b")
	pod := w.awaitExpectedIn("db", "a")
	w.wantNoVolumes("db")
	return pod
}

func TestAMemberWhoseNodeFillsAtPermitIsPlannedAgain(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 2, "b": 1, "c": 1})
	w.startOnlyWhole()
	w.occupy("c1", slowToStop)
	w.together(func() { w.statefulSet("db", 3, parallel, oneANode, outranking) })
	taken := w.short(w.awaitTwoAtPermit().Status.NominatedNodeName)

	w.pod("intruder", scheduledBy(corev1.DefaultSchedulerName), confinedTo(taken), oneANode, outranking)
	intruder := w.awaitPod("intruder")
	w.letStop("filler-c1")
	for _, pod := range w.awaitRunning("db", 3) {
		if w.nodeOf(pod) == taken {
			t.Errorf("pod %s is on %s, which was full", pod.Name, taken)
		}
	}
	w.wantUnevicted(1, intruder)
}

func TestTheRestGoOnWhenAWaitingMemberIsDeleted(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.startOnlyWhole()
	w.occupy("c1", slowToStop)
	// No size is declared, so the group is whole again with two.
	w.together(func() {
		w.numberedPods("db", 3, labelled(groupLabel, "db"), volumes("1Gi"), oneANode, outranking, gated)
		w.ungateAll("db", 3)
	})
	deleted := w.awaitTwoAtPermit()

	w.deletePod(deleted.Name)
	w.awaitRunning("db", 2)
	w.wantNoVolume(deleted)
}

func TestAGroupDeletedAtPermitHoldsNothing(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.startOnlyWhole()
	w.occupy("c1", slowToStop)
	w.together(func() { w.statefulSet("db", 3, parallel, oneANode, volumes("60Gi"), outranking) })
	w.awaitTwoAtPermit()
	w.numberedPods("other", 3, oneANode, volumes("60Gi"))
	w.awaitOutcome("other", 0, 3)

	w.must(w.Client.AppsV1().StatefulSets(w.namespace).Delete(w.ctx, "db", metav1.DeleteOptions{}))
	w.letStop("filler-c1")
	w.awaitRunning("other", 3)
}

func TestAPodGroupWhoseCRDComesLateSetsTheStartAndTheTimeout(t *testing.T) {
	const podGroupLabel = "scheduling.x-k8s.io/pod-group"
	w := newPrivateWorld(t, sandbox.Options{})
	w.startBerth(sandbox.BerthOptions{})
	podGroup := func(name, spec string) option {
		w.must(w.Apply(w.ctx, w.namespace, fmt.Appendf(nil,
			"{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: %s}, spec: %s}", name, spec)))
		return labelled(podGroupLabel, name)
	}
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.statefulSet("early", 1, labelled(podGroupLabel, "early"))
	w.awaitRunning("early", 1)
	w.must(w.ApplyFiles(w.ctx, "", "testdata/podgroup-crd.yaml"))

	// Two of three are a quorum, but not the gang. Coscheduling would wait for ever for the pods of an ordered set.
	const third = "2500m"
	w.occupy("c1", cpu("7"))
	w.statefulSet("ordered", 3, cpu(third), podGroup("ordered", "{minMember: 3}"))
	w.wantNoVolume(w.awaitRefused("ordered-0", "needs room for 3 of its 3 members", "minMember"))
	podGroup("ordered", "{minMember: 2}")
	w.awaitOutcome("ordered", 2, 1)
	w.deletePod("filler-c1")
	w.awaitRunning("ordered", 3)

	w.occupy("c1", cpu("5"), slowToStop)
	impatient := podGroup("db", "{minMember: 3, scheduleTimeoutSeconds: 1}")
	w.together(func() { w.statefulSet("db", 3, parallel, cpu(third), outranking, impatient) })
	w.awaitWarning("db", "FailedScheduling", "timeout after waiting 1s")
	w.eventually("a member says who is left out", func() bool {
		return slices.ContainsFunc(w.podsOf("db"), func(pod *corev1.Pod) bool {
			return strings.Contains(observe.WhyWaiting(pod), "That leaves out db-")
		})
	})
	w.wantNoVolumes("db")
	w.letStop("filler-c1")
	w.awaitRunning("db", 3)
}
