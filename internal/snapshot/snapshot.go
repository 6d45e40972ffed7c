// Package snapshot reads the objects that placement depends on, from a cluster or from a file.
package snapshot

import (
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Snapshot is a cluster at one moment, as far as it could be read.
type Snapshot struct {
	Nodes        []*v1.Node
	Pods         []*v1.Pod
	Claims       []*v1.PersistentVolumeClaim
	Volumes      []*v1.PersistentVolume
	StatefulSets []*appsv1.StatefulSet
	Classes      []*storagev1.StorageClass
	Drivers      []*storagev1.CSIDriver
	CSINodes     []*storagev1.CSINode
	Capacities   []*storagev1.CSIStorageCapacity
	Policies     []*berth.PlacementPolicy
	// Others are the objects of every other kind: operators' resources, PodGroups, namespaces, priority classes, leases.
	Others []*unstructured.Unstructured

	// Missing says, by resource such as "nodes", why it could not be read, or only in part.
	Missing map[string]string
}
