package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
	"berth.dev/berth/test/sandbox/kubelet"
)

const gangGate = "--feature-gates=GenericWorkload=true"

// gang creates one of Kubernetes' own PodGroups with the priority of its pods, and returns the option that puts a pod in it.
// spec is the inside of YAML's braces.
func (w *world) gang(name string, size int, spec string, options ...option) option {
	w.t.Helper()
	w.must(w.Apply(w.ctx, w.namespace, fmt.Appendf(nil, `{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: %s},
  spec: {schedulingPolicy: {gang: {minCount: %d}}, priorityClassName: %q, %s}}`,
		name, size, w.newWorkload(options).Spec.PriorityClassName, spec)))
	return func(l *workload) {
		for _, apply := range options {
			apply(l)
		}
		l.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: &name}
	}
}

// awaitGangRefused waits for a phrase in the conditions of a PodGroup, which is where upstream puts what preemption says.
func (w *world) awaitGangRefused(name, phrase string) {
	w.t.Helper()
	w.eventually("gang "+name+" is refused with "+phrase, func() bool {
		gang, err := w.Client.SchedulingV1beta1().PodGroups(w.namespace).Get(w.ctx, name, metav1.GetOptions{})
		w.must(err)
		return slices.ContainsFunc(gang.Status.Conditions, func(c metav1.Condition) bool { return strings.Contains(c.Message, phrase) })
	})
}

// The steps share a cluster, which has the feature gate.
func TestANativeGangPreempts(t *testing.T) {
	if os.Getenv("BERTH_SANDBOX_CONTROL_PLANE") != "" {
		t.Skip("native gangs need Kubernetes 1.37")
	}
	base := newPrivateWorld(t, sandbox.Options{APIServerFlags: []string{gangGate, "--runtime-config=scheduling.k8s.io/v1beta1=true"}})
	base.startBerth(sandbox.BerthOptions{Flags: []string{gangGate}})
	step := func(name string, run func(*world)) {
		t.Run(name, func(t *testing.T) {
			w := enter(t, base.cluster, base.berth)
			w.addZones(zones{"a": 1, "b": 1, "c": 1})
			run(w)
		})
	}
	database := func(w *world, options ...option) []*corev1.Pod {
		w.statefulSet("low", 3, append(options, parallel, oneANode)...)
		return w.awaitRunning("low", 3)
	}
	const spared = "low below its quorum"

	step("as many pods as it needs", func(w *world) {
		fillers := []*corev1.Pod{w.occupy("a1"), w.occupy("b1"), w.occupy("c1")}
		w.numberedPods("job", 2, oneANode, w.gang("job", 2, "", outranking))
		w.awaitRunning("job", 2)
		w.wantUnevicted(1, fillers...)
	})
	step("for members, which keep their caps", func(w *world) {
		w.addNodes(node{name: "a2", zone: "a"})
		fillers := []*corev1.Pod{w.occupy("a1"), w.occupy("a2"), w.occupy("b1"), w.occupy("c1")}
		w.statefulSet("db", 3, parallel, oneANode, w.gang("db", 3, "", outranking))
		w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
		w.wantUnevicted(1, fillers...)
	})
	step("no database below its quorum", func(w *world) {
		low := database(w)
		w.numberedPods("job", 2, oneANode, w.gang("job", 2, "", outranking))
		w.awaitGangRefused("job", spared)
		w.wantUnevicted(3, low...)

		w.addNodes(node{name: "a2", zone: "a"})
		w.awaitRunning("job", 2)
		w.wantUnevicted(2, low...)
	})
	for _, only := range []string{"a1", "b1", "c1"} {
		step("the member that is in its way on "+only, func(w *world) {
			low := database(w)
			w.pod("job-0", oneANode, confinedTo(only), w.gang("job", 1, "", outranking))
			w.wantOn(w.awaitPod("job-0"), only)
			w.wantUnevicted(2, low...)
		})
	}
	step("only what another gang has left to spare", func(w *world) {
		low := database(w)
		for _, name := range []string{"job-0", "job-1", "job-2"} {
			w.pod(name, oneANode, gated, w.gang(name, 1, "", outranking))
		}
		w.ungateAll("job", 3)
		_, waiting := w.awaitFirstOutcome("job", 1, 2)
		for _, pod := range waiting {
			w.awaitGangRefused(pod.Name, spared)
		}
		w.wantUnevicted(2, low...)
	})
	step("no database that can only be evicted whole", func(w *world) {
		low := database(w, w.gang("low", 3, "disruptionMode: {all: {}}"))
		w.pod("job-0", oneANode, w.gang("job", 1, "", outranking))
		w.awaitGangRefused("job", spared)
		w.wantUnevicted(3, low...)
	})
	step("once the database has a member to spare, without naming another namespace's", func(w *world) {
		low := database(w)
		w.updatePod("low-2", annotated(kubelet.HoldAnnotation, kubelet.HoldUnready))
		w.awaitPodThat("low-2", "is not ready", func(pod *corev1.Pod) bool { return !observe.IsReady(pod) })
		other := w.inNamespace("other")
		other.pod("job-0", oneANode, confinedTo(w.nodeOf(low[0])), other.gang("job", 1, "", outranking))
		other.awaitGangRefused("job", "a database in another namespace")
		w.wantUnevicted(3, low...)

		w.updatePod("low-2", annotated(kubelet.HoldAnnotation, ""))
		other.awaitPod("job-0")
	})

	log, err := os.ReadFile(base.berth.LogPath())
	base.must(err)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, "forbidden") {
			t.Errorf("the role lacks a permission: %s", line)
		}
	}
}
