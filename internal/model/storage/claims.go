package storage

import (
	"cmp"
	"math"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// Key identifies a claim, whether it exists or not.
func Key(claim *v1.PersistentVolumeClaim) string { return claim.Namespace + "/" + claim.Name }

// Unplaced reports whether a claim has no volume, and no node has been chosen for one.
func Unplaced(claim *v1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName == "" && claim.Annotations[volume.AnnSelectedNode] == ""
}

// IsEphemeral reports whether a claim goes with a pod.
func IsEphemeral(claim *v1.PersistentVolumeClaim) bool {
	owner := metav1.GetControllerOfNoCopy(claim)
	return owner != nil && owner.Kind == "Pod"
}

// Size returns the bytes that a claim asks for.
func Size(claim *v1.PersistentVolumeClaim) int64 { return BytesOf(claim.Spec.Resources.Requests) }

// MaxBytes bounds one size, at 64 PiB, so that absurd requests cannot overflow a pool's sums.
const MaxBytes = 1 << 56

// BytesOf returns the storage in a list of resources.
func BytesOf(resources v1.ResourceList) int64 {
	if size := resources.Storage(); size.CmpInt64(MaxBytes) < 0 {
		return size.Value()
	}
	return MaxBytes
}

// Plus adds two sizes without overflowing.
func Plus(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// Delayed reports whether a class, which may be nil, leaves the place of its volumes to the scheduler.
func Delayed(class *storagev1.StorageClass) bool {
	return class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// PublishesCapacity reports whether a driver, which may be nil, says that it publishes its free space.
func PublishesCapacity(driver *storagev1.CSIDriver) bool {
	return driver != nil && ptr.Deref(driver.Spec.StorageCapacity, false)
}

// CloneOf returns the name of the claim that a claim is to be a clone of, or "". A source in another namespace does not count,
// since nothing may be told of it.
func CloneOf(claim *v1.PersistentVolumeClaim) string {
	const kind = "PersistentVolumeClaim"
	if ref := claim.Spec.DataSourceRef; ref != nil {
		isHere := cmp.Or(ptr.Deref(ref.Namespace, ""), claim.Namespace) == claim.Namespace
		if isHere && ref.Kind == kind && ptr.Deref(ref.APIGroup, "") == "" {
			return ref.Name
		}
		return ""
	}
	if source := claim.Spec.DataSource; source != nil && source.Kind == kind && ptr.Deref(source.APIGroup, "") == "" {
		return source.Name
	}
	return ""
}
