package csi

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// mountRetry is how soon a volume that only its node can grow looks again for a pod.
const mountRetry = 200 * time.Millisecond

// expand takes one step in growing the volume of a claim that asks for more than it has. The first is the resizer's,
// which writes the size into the volume. The second is the kubelet's, once a pod has the volume. A local pool gives the
// space at the second step, and any other at the first. Growth that does not fit is tried again until it does.
func (d *Driver) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	size := claim.Spec.Resources.Requests.Storage()
	if claim.Status.Phase != corev1.ClaimBound || size.Cmp(*claim.Status.Capacity.Storage()) <= 0 {
		return nil
	}
	volume, err := d.volumes.Get(claim.Spec.VolumeName)
	if err != nil {
		return err
	}
	claim = claim.DeepCopy()
	if size.Cmp(*claim.Status.AllocatedResources.Storage()) > 0 {
		return d.expandVolume(ctx, claim, volume.DeepCopy())
	}
	return d.expandOnNode(ctx, claim)
}

func (d *Driver) expandVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) error {
	if !d.isLocal(volume.Spec.StorageClassName) {
		if err := d.takeGrowth(claim); err != nil {
			return err
		}
	}
	volume.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: *quantity(d.sizeFor(claim))}
	if _, err := d.client.CoreV1().PersistentVolumes().Update(ctx, volume, metav1.UpdateOptions{}); err != nil {
		return err
	}
	claim.Status.AllocatedResources = claim.Spec.Resources.Requests
	claim.Status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{
		corev1.ResourceStorage: corev1.PersistentVolumeClaimNodeResizePending,
	}
	return d.updateClaimStatus(ctx, claim)
}

func (d *Driver) expandOnNode(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	pods, err := d.client.CoreV1().Pods(claim.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running"})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return mounts(&pod, claim.Name) }) {
		d.claimQueue.AddAfter(cache.MetaObjectToName(claim), mountRetry)
		return nil
	}
	if err := d.takeGrowth(claim); err != nil {
		return err
	}
	claim.Status.Capacity = claim.Spec.Resources.Requests
	claim.Status.AllocatedResourceStatuses = nil
	return d.updateClaimStatus(ctx, claim)
}

func mounts(pod *corev1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim
	})
}

// takeGrowth takes from the pool whatever the claim's volume still lacks.
func (d *Driver) takeGrowth(claim *corev1.PersistentVolumeClaim) error {
	err := d.grow(claim.Spec.VolumeName, d.sizeFor(claim))
	if err != nil {
		d.recorder.Eventf(claim, corev1.EventTypeWarning, "VolumeResizeFailed", "resize volume %q: %v", claim.Spec.VolumeName, err)
	}
	return err
}

func (d *Driver) updateClaimStatus(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	_, err := d.client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return ignoreNotFound(err)
}
