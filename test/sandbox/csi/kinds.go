package csi

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

// Kind says in which ways the volumes of a class differ from the usual: thick, of the size asked for, and with the node
// affinity of their pool. How pools differ is in [Pool].
type Kind struct {
	// Thin volumes take nothing from their pool.
	Thin bool
	// RoundTo, unless zero, is what every size is rounded up to a multiple of.
	RoundTo resource.Quantity
	// VolumeKeys, if set, are the only labels of its pool that a volume's node affinity names.
	VolumeKeys []string
	// Follows gives a volume no node affinity, and rebuilds it on the node of each pod that mounts it, if there is room.
	Follows bool
	// ClonesAtSource refuses to make a clone in another pool than its source's.
	ClonesAtSource bool
	// HostPath makes volumes that are directories, as a provisioner that is no CSI driver does.
	HostPath bool
}

// SetKind sets the kind of a class's volumes. Call it before the class has claims.
func (d *Driver) SetKind(class string, kind Kind) error {
	d.mu.Lock()
	d.class(class).kind = kind
	d.mu.Unlock()
	if kind.Follows {
		return d.followPods()
	}
	return nil
}

// AddProvisioner makes the driver answer to one more name, such as that of a real driver. If that tracks capacity, it gets a
// CSIDriver which says so. It registers on no node. A name may be added again.
func (d *Driver) AddProvisioner(ctx context.Context, name string, tracksCapacity bool) error {
	d.mu.Lock()
	d.provisioners.Insert(name)
	d.mu.Unlock()
	if !tracksCapacity {
		return nil
	}
	_, err := d.client.StorageV1().CSIDrivers().Create(ctx, &storagev1.CSIDriver{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       storagev1.CSIDriverSpec{AttachRequired: new(false), StorageCapacity: new(true)},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("registering CSI driver %s: %w", name, err)
	}
	return nil
}

func (d *Driver) answersTo(provisioner string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.provisioners.Has(provisioner)
}

func (d *Driver) kindOf(class string) Kind {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.class(class).kind
}

// sizeFor returns the size of the volume that a claim gets.
func (d *Driver) sizeFor(claim *corev1.PersistentVolumeClaim) int64 {
	kind := d.kindOf(volumehelper.GetPersistentVolumeClaimClass(claim))
	unit := max(kind.RoundTo.Value(), 1)
	return (claim.Spec.Resources.Requests.Storage().Value() + unit - 1) / unit * unit
}

// topologyOf returns the labels that a volume of a pool names.
func (k *Kind) topologyOf(p *pool) map[string]string {
	if k.Follows {
		return nil
	}
	topology := maps.Clone(p.Topology)
	if k.VolumeKeys != nil {
		maps.DeleteFunc(topology, func(key, _ string) bool { return !slices.Contains(k.VolumeKeys, key) })
	}
	return topology
}

func (k *Kind) sourceOf(provisioner, volume string) corev1.PersistentVolumeSource {
	if k.HostPath {
		return corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/volumes/" + volume}}
	}
	return corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: provisioner, VolumeHandle: volume}}
}

// checkClone says why a claim cannot be cloned for a node, which may be nil.
func (d *Driver) checkClone(claim *corev1.PersistentVolumeClaim, class string, node *corev1.Node) error {
	if claim.Spec.DataSource == nil || node == nil || !d.kindOf(class).ClonesAtSource {
		return nil
	}
	source, err := d.claims.PersistentVolumeClaims(claim.Namespace).Get(claim.Spec.DataSource.Name)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if a := d.allocations[source.Spec.VolumeName]; a == nil || a.pool != d.class(class).poolOf(node) {
		return fmt.Errorf("the volume of claim %s is not on node %s", source.Name, node.Name)
	}
	return nil
}
