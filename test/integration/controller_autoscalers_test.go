package integration

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
)

const (
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
)

// Its worlds share a cluster of their own, since a sign of an autoscaler changes what every member waits for.
func TestUnderClusterAutoscaler(t *testing.T) {
	first := newPrivateWorld(t, sandbox.Options{SkipInstall: true})
	first.installWithMoves()
	first.must(first.Apply(first.ctx, "kube-system", []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status}}`)))
	first.startBerth(sandbox.BerthOptions{})
	first.startController(sandbox.ControllerOptions{})
	t.Cleanup(first.wantControllerPermitted)

	for name, test := range map[string]func(*world){
		"a voter gets a node in the zone that it lacks": aVoterGetsANodeInTheZoneThatItLacks,
		"a disk that is too small costs one node":       aDiskThatIsTooSmallCostsOneNode,
		"local data is protected":                       localDataIsProtected,
		"a member stays unless it can come back":        aMemberStaysUnlessItCanComeBack,
		"a move gets a node, and keeps it":              aMoveGetsANodeAndKeepsIt,
		"an ordered set starts from no nodes":           startsFromNoNodes(3, "", []int{1, 1, 1}, orderedReady),
		"a parallel set starts from no nodes":           startsFromNoNodes(3, "", []int{1, 1, 1}, parallel),
		"an ordered set starts all at once":             startsFromNoNodes(3, "start: All", []int{1, 1, 1}, orderedReady),
		"five voters start all at once":                 startsFromNoNodes(5, "start: All", []int{2, 2, 1}, parallel),
		"nine brokers start from no nodes":              startsFromNoNodes(9, "quorum: Sharded", []int{3, 3, 3}, parallel),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := enter(t, first.cluster, first.berth)
			w.controller = first.controller
			test(w)
		})
	}
}

func aVoterGetsANodeInTheZoneThatItLacks(w *world) {
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"}, node{name: "c1", zone: "c", disk: "5Gi"})
	w.statefulSet("db", 3, volumes("10Gi"))
	w.awaitPodThat("db-2", "has been answered", func(pod *corev1.Pod) bool { return hasCondition(pod, "berth.dev/NodeRequested") })
	w.wantPlugin(0, []string{"explain", "-n", w.namespace, "db-2"},
		"New node: Cluster Autoscaler has been asked for a node outside zones "+w.name("a")+" and "+w.name("b")+" (since 20")

	s := w.newScaler(1, "a", "b", "c")
	w.wantSpread(s.runUntilRunning("db", 3), byZone, 1, 1, 1)
	w.awaitPodThat("db-2", "is tidied", func(pod *corev1.Pod) bool {
		return !hasCondition(pod, "berth.dev/NodeRequested") && !hasCondition(pod, "berth.dev/NodeWanted")
	})
	s.scaleUp()
	if len(s.bought) != 1 {
		w.t.Errorf("the nodes %v were bought, want one", s.bought)
	}
}

func hasCondition(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	_, condition := podutil.GetPodCondition(&pod.Status, kind)
	return condition != nil
}

func aDiskThatIsTooSmallCostsOneNode(w *world) {
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b"})
	w.statefulSet("db", 3, volumes("10Gi"))
	s := w.newScaler(1, "a", "b", "c")
	w.eventually("a node is ordered", func() bool {
		s.scaleUp()
		return len(s.ordered) > 0
	})
	small := s.ordered[0]
	small.disk = "5Gi"
	s.ordered = nil
	w.addNodes(small)
	refused := w.awaitRefused("db-2", "10Gi needed")
	w.wantNoVolume(refused)
	// That has given the pod more tolerations, so its stand-in is made again, and could now be kept off the new node.
	w.eventually("the stand-in follows the pod", func() bool {
		return slices.ContainsFunc(w.berthsPods("stand-in"), func(standIn *corev1.Pod) bool {
			isOwn := standIn.Annotations["berth.dev/stands-in-for"] == w.namespace+"/db-2"
			return isOwn && observe.IsRefused(standIn) && len(standIn.Spec.Tolerations) == len(refused.Spec.Tolerations)
		})
	})
	s.scaleUp()
	if len(s.bought) != 1 || small.zone != "c" {
		w.t.Errorf("the nodes %v were bought, want one in zone c", s.bought)
	}
}

func startsFromNoNodes(members int, policy string, want []int, order option) func(*world) {
	return func(w *world) {
		if policy != "" {
			w.applyPolicy("db", policy)
		}
		w.statefulSet("db", int32(members), order, cpu("5"))
		s := w.newScaler(uint64(members), "a", "b", "c")
		w.wantSpread(s.runUntilRunning("db", members), byZone, want...)
		if len(s.bought) != members {
			w.t.Errorf("the nodes %v were bought, want %d", s.bought, members)
		}
	}
}

func localDataIsProtected(w *world) {
	isProtected := func(n *corev1.Node) bool { return n.Annotations[scaleDownDisabled] == "true" }
	w.addNodes(node{name: "a1", zone: "a"})
	w.statefulSet("db", 1)
	pod := w.awaitPodThat("db-0", "may not be evicted", func(pod *corev1.Pod) bool { return pod.Annotations[safeToEvict] == "false" })
	w.scale("db", 0)
	w.awaitGone(pod)
	w.eventually("no placeholder is left", func() bool { return len(w.placeholders("db-0")) == 0 })
	// Only the volume can be why the mark comes back.
	w.updateNode("a1", func(n *corev1.Node) { n.Annotations = map[string]string{"wiped": "true"} })
	w.awaitNodeThat("a1", "is protected again", func(n *corev1.Node) bool { return n.Annotations["wiped"] != "" && isProtected(n) })

	w.deleteClaim("data-db-0")
	w.awaitNodeThat("a1", "is released", func(n *corev1.Node) bool { return len(n.Annotations) == 1 })
}

func aMemberStaysUnlessItCanComeBack(w *world) {
	awaitStaying := func(want int) {
		w.t.Helper()
		w.eventually(fmt.Sprint(want, " members may not be evicted"), func() bool {
			return len(observe.Only(w.podsOf("db"), func(pod *corev1.Pod) bool { return pod.Annotations[safeToEvict] == "false" })) == want
		})
	}
	w.addZones(zones{"a": 3})
	w.statefulSet("db", 3, class(zonal), func(l *workload) { l.Spec.NodeSelector[corev1.LabelTopologyZone] = w.name("a") })
	w.awaitRunning("db", 3)
	awaitStaying(3)
	w.addNodes(node{name: "spare", zone: "a"})
	awaitStaying(2)
	w.fill("spare")
	awaitStaying(3)
	w.updatePod("db-1", annotated("berth.dev/consolidation", "Allow"))
	awaitStaying(2)
}
