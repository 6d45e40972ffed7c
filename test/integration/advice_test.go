package integration

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"
)

func TestAnEventNamesAllThatKeepsAMemberFromItsData(t *testing.T) {
	w := newWorld(t)
	home := strandMember(w)
	empty := w.fill(home)
	w.updateNode(home, func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectNoSchedule})
	})
	w.ungate("db-0")
	w.awaitFirstRefusal("db-0", "cpu needed, 0 free", "on node "+w.name(home)+", remove the taint dedicated=batch:NoSchedule and free ")

	w.updateNode(home, func(n *corev1.Node) { n.Spec = w.nodes[n.Name].Spec })
	empty()
	w.wantOn(w.awaitPod("db-0"), home)
}

func TestAnEventSaysThatNoNodeIsLargeEnough(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.statefulSet("db", 3, cpu("200"))
	w.awaitFirstRefusal("db-0", "200 cpu needed, 8 in all", "with 200 cpu free", "ask for at most 8 cpu")
}

func TestRemovingAStaleSelectedNodeIsEnough(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1})
	w.createClaim(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "data-db-0", Annotations: map[string]string{volume.AnnSelectedNode: w.name("old")}},
		Spec:       w.claimSpec(local, "1Gi"),
	})
	w.statefulSet("db", 1)
	w.awaitFirstRefusal("db-0", "has no volume yet", "remove the annotation "+volume.AnnSelectedNode+" from claim data-db-0")

	patch := []byte(`{"metadata": {"annotations": {"` + volume.AnnSelectedNode + `": null}}}`)
	claims := w.Client.CoreV1().PersistentVolumeClaims(w.namespace)
	_, err := claims.Patch(w.ctx, "data-db-0", types.MergePatchType, patch, metav1.PatchOptions{})
	w.must(err)
	w.awaitRunning("db", 1)
}

func TestSimulatedPreemptionLogsNothing(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 3})
	for _, name := range []string{"a1", "a2", "a3"} {
		w.fill(name)
	}
	result, err := w.Plugin(w.ctx, "plan", "-n", w.namespace, "-f", w.saveManifest(w.setManifest("db", 3, outranking)))
	w.must(err)
	if result.Stderr != "" || !strings.Contains(result.Stdout, "preempt") {
		t.Errorf("want a plan that preempts, and nothing on standard error; got %+v", result)
	}
}
