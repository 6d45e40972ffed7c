package csi

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

// nodeRetry is how soon a claim looks again for a node that is gone.
const nodeRetry = time.Second

// syncClaim makes the volume of one of the driver's claims, or grows it.
func (d *Driver) syncClaim(ctx context.Context, name cache.ObjectName) error {
	claim, err := d.claims.PersistentVolumeClaims(name.Namespace).Get(name.Name)
	if err != nil {
		return ignoreNotFound(err)
	}
	// The PersistentVolume controller sets the annotation once it has found no existing volume for the claim.
	if !d.answersTo(claim.Annotations[volumehelper.AnnStorageProvisioner]) || claim.DeletionTimestamp != nil {
		return nil
	}
	if d.holdBack(claim) {
		return nil
	}
	if claim.Spec.VolumeName != "" {
		return d.expand(ctx, claim)
	}
	return d.provision(ctx, claim)
}

func (d *Driver) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class, err := d.storageClasses.Get(volumehelper.GetPersistentVolumeClaimClass(claim))
	if err != nil {
		return err
	}
	var node *corev1.Node
	if *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer {
		selected := claim.Annotations[volumehelper.AnnSelectedNode]
		if selected == "" {
			return nil
		}
		node, err = d.findNode(ctx, selected)
		switch {
		case apierrors.IsNotFound(err) && d.isLocal(class.Name):
			// The provisioner that would have answered is on that node, which may register again.
			d.claimQueue.AddAfter(cache.MetaObjectToName(claim), nodeRetry)
			return nil
		case apierrors.IsNotFound(err):
			return d.refuse(ctx, claim, err)
		case err != nil:
			return err
		}
	}

	if err := d.checkClone(claim, class.Name, node); err != nil {
		return d.refuse(ctx, claim, err)
	}
	p, err := d.allocate(volumeName(claim), class.Name, node, d.sizeFor(claim))
	if err != nil {
		return d.refuse(ctx, claim, err)
	}
	_, err = d.client.CoreV1().PersistentVolumes().Create(ctx, d.newVolume(claim, class, p), metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	if err != nil {
		return err
	}
	d.recorder.Eventf(claim, corev1.EventTypeNormal, "ProvisioningSucceeded", "provisioned volume %s", volumeName(claim))
	return nil
}

// findNode asks the API server for a node that the cache lacks, since only that can tell a new node from one that is gone.
func (d *Driver) findNode(ctx context.Context, name string) (*corev1.Node, error) {
	if node, err := d.nodes.Get(name); err == nil {
		return node, nil
	}
	return d.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
}

// refuse hands a claim back to the scheduler by removing its selected node. A claim without one is tried again.
func (d *Driver) refuse(ctx context.Context, claim *corev1.PersistentVolumeClaim, cause error) error {
	_, selected := claim.Annotations[volumehelper.AnnSelectedNode]
	if selected {
		claim = claim.DeepCopy()
		delete(claim.Annotations, volumehelper.AnnSelectedNode)
		// A conflict means that the cache was stale, which keeps one refusal from counting twice.
		_, err := d.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, claim, metav1.UpdateOptions{})
		if err != nil {
			return ignoreNotFound(err)
		}
	}
	class := volumehelper.GetPersistentVolumeClaimClass(claim)
	d.countFailure(class, cause)
	d.recorder.Eventf(claim, corev1.EventTypeWarning, "ProvisioningFailed",
		"failed to provision volume with StorageClass %q: %v", class, cause)
	if selected {
		return nil
	}
	return cause
}

func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

// newVolume returns a volume reserved for the claim. The PersistentVolume controller completes the binding.
func (d *Driver) newVolume(
	claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, p *pool,
) *corev1.PersistentVolume {
	kind := d.kindOf(class.Name)
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:        volumeName(claim),
			Annotations: map[string]string{volumehelper.AnnDynamicallyProvisioned: class.Provisioner},
		},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *quantity(d.sizeFor(claim))},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			NodeAffinity:                  nodeAffinity(kind.topologyOf(p)),
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim",
				Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			PersistentVolumeSource: kind.sourceOf(class.Provisioner, volumeName(claim)),
		},
	}
}

func nodeAffinity(topology map[string]string) *corev1.VolumeNodeAffinity {
	if len(topology) == 0 {
		return nil
	}
	var term corev1.NodeSelectorTerm
	for _, key := range slices.Sorted(maps.Keys(topology)) {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{
			Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{topology[key]},
		})
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
}

// syncVolume deletes a volume whose claim is gone, and frees the space of a volume that is gone.
func (d *Driver) syncVolume(ctx context.Context, name cache.ObjectName) error {
	volume, err := d.volumes.Get(name.Name)
	if apierrors.IsNotFound(err) {
		d.release(name.Name)
		return nil
	}
	if err != nil {
		return err
	}
	ours := d.answersTo(volume.Annotations[volumehelper.AnnDynamicallyProvisioned])
	reclaimable := volume.Status.Phase == corev1.VolumeReleased &&
		volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
	if !ours || !reclaimable || volume.DeletionTimestamp != nil {
		return nil
	}
	return ignoreNotFound(d.client.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{}))
}
