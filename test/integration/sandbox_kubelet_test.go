package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox/kubelet"
)

func inPhase(phase corev1.PodPhase) func(*corev1.Pod) bool {
	return func(pod *corev1.Pod) bool { return pod.Status.Phase == phase }
}

func TestSandboxKubeletRejectsAPodThatDoesNotFit(t *testing.T) {
	t.Parallel()
	for reason, large := range map[string]option{
		"OutOfcpu":    cpu("5"),
		"OutOfmemory": requesting(corev1.ResourceMemory, "20Gi"),
	} {
		t.Run(reason, func(t *testing.T) {
			w := newStockWorld(t)
			w.addNodes(node{name: "n"})
			w.pod("first", boundTo("n"), large)
			w.awaitPod("first")

			w.pod("second", boundTo("n"), large)
			if got := w.awaitPodThat("second", "has failed", inPhase(corev1.PodFailed)).Status.Reason; got != reason {
				t.Errorf("the pod failed with %q, want %q", got, reason)
			}

			w.deletePod("first")
			w.pod("third", boundTo("n"), large)
			w.awaitPod("third")
		})
	}
}

func TestSandboxKubeletFinishesAJobsPodAndFreesItsRoom(t *testing.T) {
	w := newStockWorld(t)
	w.addNodes(node{name: "n"})
	w.pod("job", cpu(nodeCPU), runToCompletion, annotated(kubelet.HoldAnnotation, kubelet.HoldRunning))
	w.awaitPod("job")
	w.pod("next", cpu(nodeCPU))
	w.awaitRefused("next", "Insufficient cpu")

	w.updatePod("job", annotated(kubelet.HoldAnnotation, ""))
	w.awaitPodThat("job", "has succeeded", inPhase(corev1.PodSucceeded))
	w.awaitPod("next")
}

func TestSandboxKubeletHoldsAPodUnreadyOrTerminating(t *testing.T) {
	w := newStockWorld(t)
	w.addNodes(node{name: "n"})
	w.pod("held", cpu(nodeCPU), annotated(kubelet.HoldAnnotation, kubelet.HoldUnready))
	if observe.IsReady(w.awaitPodThat("held", "is running", inPhase(corev1.PodRunning))) {
		t.Error("the pod is ready although it is held")
	}

	w.updatePod("held", annotated(kubelet.HoldAnnotation, kubelet.HoldTerminating))
	w.awaitPod("held")
	w.must(w.Client.CoreV1().Pods(w.namespace).Delete(w.ctx, "held", metav1.DeleteOptions{}))
	w.pod("next", cpu(nodeCPU))
	w.awaitRefused("next", "Insufficient cpu")

	w.updatePod("held", annotated(kubelet.HoldAnnotation, ""))
	w.awaitPod("next")
	w.awaitRunning("", 1)
}
