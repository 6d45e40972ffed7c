package integration

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

// requestVolume asks the driver for a volume on the node n, as a scheduler would.
func requestVolume(w *world, claim, size string) {
	w.t.Helper()
	w.createClaim(&corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: claim, Annotations: map[string]string{volumehelper.AnnSelectedNode: w.name("n")}},
		Spec:       w.claimSpec(local, size),
	})
}

func TestSandboxDriverRefusesAVolumeThatDoesNotFit(t *testing.T) {
	w := newStockWorld(t)
	w.addNodes(node{name: "n", disk: "10Gi"})
	requestVolume(w, "first", "6Gi")
	w.awaitBound("first")

	requestVolume(w, "second", "6Gi")
	w.awaitWarning("second", "ProvisioningFailed", "6Gi requested, 4Gi free")
	if node := selectedNode(w.getClaim("second")); node != "" {
		t.Errorf("the refused claim still selects %s", node)
	}
	if got := w.CSI.Failures(w.name(local)); got != 1 {
		t.Errorf("the driver counted %d failures, want 1", got)
	}

	w.awaitPublished(local, "4Gi")
	w.deleteClaim("first")
	w.awaitPublished(local, "10Gi")
	requestVolume(w, "third", "10Gi")
	w.awaitBound("third")
}

func TestSandboxDriverPublishesLate(t *testing.T) {
	const delay = 3 * time.Second
	w := newStockWorld(t)
	w.addNodes(node{name: "n", disk: noDisk})
	w.addLocalPool(local, "n", "10Gi", publishedAfter(delay))

	start := time.Now()
	requestVolume(w, "data", "3Gi")
	w.awaitPublished(local, "7Gi")
	if elapsed := time.Since(start); elapsed < delay {
		t.Errorf("the figure arrived after %v, want at least %v", elapsed, delay)
	}
}

func TestSandboxDriverPublishesWhatItMeasuredEarlier(t *testing.T) {
	w := newStockWorld(t)
	w.addNodes(node{name: "n", disk: "10Gi"})
	release := w.CSI.HoldCapacity(w.name(local))
	for _, claim := range []string{"first", "second", "third"} {
		requestVolume(w, claim, "3Gi")
		w.awaitBound(claim)
	}
	w.awaitPublished(local, "10Gi")

	w.must(w.CSI.PublishNext(w.ctx, w.name(local)))
	w.awaitPublished(local, "7Gi")
	release()
	w.awaitPublished(local, "1Gi")
}

func TestSandboxDriverExpandsAVolume(t *testing.T) {
	w := newStockWorld(t)
	w.addNodes(node{name: "n", disk: "10Gi"})
	requestVolume(w, "data", "3Gi")
	w.awaitBound("data")
	w.pod("user", boundTo("n"), mountingClaims("data"))
	resize := func(size string) {
		t.Helper()
		_, err := w.Client.CoreV1().PersistentVolumeClaims(w.namespace).Patch(w.ctx, "data", types.MergePatchType,
			[]byte(`{"spec": {"resources": {"requests": {"storage": "`+size+`"}}}}`), metav1.PatchOptions{})
		w.must(err)
	}

	release := w.CSI.HoldVolumes(w.name(local))
	resize("8Gi")
	release()
	w.awaitPublished(local, "2Gi")
	w.awaitClaimThat("data", "has grown", func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.Status.Capacity.Storage().String() == "8Gi"
	})

	resize("11Gi")
	w.awaitWarning("data", "VolumeResizeFailed")
}
