package integration

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox/kubelet"
)

// oneANode makes a pod so large that no two share a node.
var oneANode = cpu("6")

// slowToStop keeps a deleted pod on its node until letStop.
var slowToStop = annotated(kubelet.HoldAnnotation, kubelet.HoldTerminating)

func (w *world) letStop(pod string) {
	w.t.Helper()
	w.updatePod(pod, annotated(kubelet.HoldAnnotation, ""))
}

// outranking gives a pod a higher priority than those without it.
func outranking(l *workload) {
	l.t.Helper()
	l.Spec.PriorityClassName = l.name("high")
	l.must(l.Apply(l.ctx, "", fmt.Appendf(nil,
		"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: 1000}", l.name("high"))))
	l.eventually("admission knows the priority class", func() bool {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "dry-run"}, Spec: l.newWorkload(nil).Spec}
		pod.Spec.PriorityClassName = l.Spec.PriorityClassName
		_, err := l.Client.CoreV1().Pods(l.namespace).Create(l.ctx, pod, dryRun)
		return err == nil
	})
}

// confinedTo gives a pod a required node affinity.
func confinedTo(nodes ...string) option {
	return func(l *workload) {
		preferring(nodes...)(l)
		term := l.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].Preference
		l.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{term},
			},
		}
	}
}

// occupy runs the pod filler-<node> on a node, with no scheduler. Unless an option says otherwise, it takes all the CPU.
func (w *world) occupy(node string, options ...option) *corev1.Pod {
	w.t.Helper()
	w.pod("filler-"+node,
		append([]option{boundTo(node), cpu(nodeCPU), forDefault}, options...)...)
	return w.awaitPod("filler-" + node)
}

// startOnlyWhole makes every group of the namespace start with all its members or none.
func (w *world) startOnlyWhole() {
	w.t.Helper()
	w.must(w.Apply(w.ctx, w.namespace,
		[]byte("{apiVersion: berth.dev/v1alpha1, kind: PlacementPolicy, metadata: {name: whole}, spec: {start: All}}")))
}

// awaitExpectedIn waits for the member that the scheduler expects to run in a zone, but has not bound.
func (w *world) awaitExpectedIn(set, zone string) (expected *corev1.Pod) {
	w.t.Helper()
	server, err := w.Client.Discovery().ServerVersion()
	w.must(err)
	if server.Minor == "34" {
		w.t.Skip("before Kubernetes 1.35, a pod that waits at Permit does not show its node")
	}
	w.eventually("a pod of "+set+" is nominated to zone "+zone, func() bool {
		for _, pod := range w.podsOf(set) {
			nominee := w.short(pod.Status.NominatedNodeName)
			if !observe.IsBound(pod) && slices.Contains(w.nodesIn(zone), nominee) {
				expected = pod
				return true
			}
		}
		return false
	})
	return expected
}

// unevicted returns those of the pods that the API server still has, and is not deleting.
func (w *world) unevicted(pods ...*corev1.Pod) []*corev1.Pod {
	w.t.Helper()
	live, err := w.Client.CoreV1().Pods(w.namespace).List(w.ctx, metav1.ListOptions{})
	w.must(err)
	return observe.Only(pods, func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(live.Items, func(p corev1.Pod) bool {
			return p.UID == pod.UID && p.DeletionTimestamp == nil
		})
	})
}

// wantUnevicted checks that exactly count of the pods have been spared.
func (w *world) wantUnevicted(count int, pods ...*corev1.Pod) {
	w.t.Helper()
	if got := len(w.unevicted(pods...)); got != count {
		w.t.Errorf("%d of %d pods were spared, want %d", got, len(pods), count)
	}
}

func (w *world) wantNoVolumes(set string) {
	w.t.Helper()
	for _, pod := range w.podsOf(set) {
		w.wantNoVolume(pod)
	}
}
