package csi

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// expand grows the volume of a claim that asks for more than it has: the pool first, then the volume, then the claim.
// Growth that does not fit is tried again until it does.
func (d *Driver) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	size := claim.Spec.Resources.Requests.Storage()
	if claim.Status.Phase != corev1.ClaimBound || size.Cmp(*claim.Status.Capacity.Storage()) <= 0 {
		return nil
	}
	volume, err := d.volumes.Get(claim.Spec.VolumeName)
	if err != nil {
		return err
	}
	if err := d.grow(volume.Name, size.Value()); err != nil {
		d.recorder.Eventf(claim, corev1.EventTypeWarning, "VolumeResizeFailed", "resize volume %q: %v", volume.Name, err)
		return err
	}

	volume = volume.DeepCopy()
	volume.Spec.Capacity[corev1.ResourceStorage] = *size
	if _, err := d.client.CoreV1().PersistentVolumes().Update(ctx, volume, metav1.UpdateOptions{}); err != nil {
		return err
	}
	claim = claim.DeepCopy()
	claim.Status.Capacity = volume.Spec.Capacity
	_, err = d.client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return ignoreNotFound(err)
}
