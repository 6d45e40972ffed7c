package csi

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// syncNode lists the driver in a node's CSINode, which the node owns and other drivers may share.
func (d *Driver) syncNode(ctx context.Context, name cache.ObjectName) error {
	node, err := d.nodes.Get(name.Name)
	if err != nil {
		return ignoreNotFound(err)
	}
	entry := storagev1.CSINodeDriver{Name: d.options.Name, NodeID: node.Name}
	for _, key := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
		if _, ok := node.Labels[key]; ok {
			entry.TopologyKeys = append(entry.TopologyKeys, key)
		}
	}
	owners := []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}

	api := d.client.StorageV1().CSINodes()
	_, err = api.Create(ctx, &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: owners},
		Spec:       storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{entry}},
	}, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		return err
	}

	csiNode, err := api.Get(ctx, node.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(csiNode.Spec.Drivers, func(e storagev1.CSINodeDriver) bool { return e.Name == entry.Name }) {
		csiNode.Spec.Drivers = append(csiNode.Spec.Drivers, entry)
	}
	csiNode.OwnerReferences = owners // An earlier node of the same name may have left the object behind.
	_, err = api.Update(ctx, csiNode, metav1.UpdateOptions{})
	return err
}
