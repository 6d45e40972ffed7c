package contract

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

// Driver checks the driver of the subject's class. Each step starts from the pool that the last has left.
func Driver(t *testing.T, subject Subject) {
	t.Helper()
	for _, step := range []struct {
		name string
		run  func(check)
	}{
		{name: "it provisions and publishes", run: provisions},
		{name: "it hands back a claim that does not fit", run: refuses},
		{name: "growth takes its space only once a pod has the volume", run: expands},
		{name: "nobody answers for a node that is gone", run: ignoresMissingNodes},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(check{Subject: subject, t: t}) }) {
			return
		}
	}
}

func provisions(c check) {
	c.addClaim("stray", "1Gi", "no-such-node")
	c.addClaim("data", "3Gi", c.Node)
	c.awaitEvent("data", "ProvisioningSucceeded")
	c.awaitClaim("data", "is bound", func(claim *corev1.PersistentVolumeClaim) bool { return claim.Status.Phase == corev1.ClaimBound })
	c.awaitPublished("7Gi")
}

func refuses(c check) { c.wantRefused("large", "8Gi") }

func expands(c check) {
	_, err := c.Client.CoreV1().PersistentVolumeClaims(c.Namespace).Patch(c.t.Context(), "data", types.MergePatchType,
		[]byte(`{"spec": {"resources": {"requests": {"storage": "8Gi"}}}}`), metav1.PatchOptions{})
	c.must(err)
	claim := c.awaitClaim("data", "waits for its node", func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage] == corev1.PersistentVolumeClaimNodeResizePending
	})
	volume, err := c.Client.CoreV1().PersistentVolumes().Get(c.t.Context(), claim.Spec.VolumeName, metav1.GetOptions{})
	c.must(err)
	if volume.Spec.Capacity.Storage().String() != "8Gi" || claim.Status.Capacity.Storage().String() != "3Gi" {
		c.t.Fatalf("the volume has %s and the claim %s, want 8Gi and 3Gi", volume.Spec.Capacity.Storage(), claim.Status.Capacity.Storage())
	}

	// Another claim can still have the space, and gives it back.
	c.addClaim("rival", "6Gi", c.Node)
	c.awaitPublished("1Gi")
	c.awaitClaim("rival", "is bound", func(claim *corev1.PersistentVolumeClaim) bool { return claim.Status.Phase == corev1.ClaimBound })
	c.must(c.Client.CoreV1().PersistentVolumeClaims(c.Namespace).Delete(c.t.Context(), "rival", metav1.DeleteOptions{}))
	c.awaitPublished("7Gi")

	c.addPod("user", mounting("data"))
	c.awaitClaim("data", "has grown", func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.Status.Capacity.Storage().String() == "8Gi"
	})
	c.wantRefused("too-late", "3Gi")
}

// ignoresMissingNodes looks at the first claim of all, which the provisioner has passed over for every later one.
func ignoresMissingNodes(c check) {
	claim, err := c.Client.CoreV1().PersistentVolumeClaims(c.Namespace).Get(c.t.Context(), "stray", metav1.GetOptions{})
	c.must(err)
	if claim.Annotations[volumehelper.AnnSelectedNode] != "no-such-node" || claim.Spec.VolumeName != "" {
		c.t.Errorf("the claim has the annotations %v and the volume %q, want it untouched", claim.Annotations, claim.Spec.VolumeName)
	}
}

// addClaim asks for a volume on a node, as a scheduler would.
func (c check) addClaim(name, size, node string) {
	c.t.Helper()
	_, err := c.Client.CoreV1().PersistentVolumeClaims(c.Namespace).Create(c.t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volumehelper.AnnSelectedNode: node}},
		Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &c.Class,
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)}},
		},
	}, metav1.CreateOptions{})
	c.must(err)
}

func (c check) wantRefused(name, size string) {
	c.t.Helper()
	c.addClaim(name, size, c.Node)
	c.awaitEvent(name, "ProvisioningFailed")
	c.awaitClaim(name, "has lost its node", func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.Annotations[volumehelper.AnnSelectedNode] == ""
	})
}

func (c check) awaitClaim(name, what string, holds func(*corev1.PersistentVolumeClaim) bool) (claim *corev1.PersistentVolumeClaim) {
	c.t.Helper()
	c.await("claim "+name+" "+what, func(ctx context.Context) (done bool, err error) {
		claim, err = c.Client.CoreV1().PersistentVolumeClaims(c.Namespace).Get(ctx, name, metav1.GetOptions{})
		return err == nil && holds(claim), err
	})
	return claim
}

func (c check) awaitPublished(free string) {
	c.t.Helper()
	c.await(free+" is published", func(ctx context.Context) (bool, error) {
		all, err := c.Client.StorageV1().CSIStorageCapacities(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		return err == nil && slices.ContainsFunc(all.Items, func(figure storagev1.CSIStorageCapacity) bool {
			return figure.StorageClassName == c.Class && figure.Capacity.Equal(resource.MustParse(free))
		}), err
	})
}
