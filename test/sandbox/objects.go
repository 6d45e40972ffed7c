package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/sandbox/csi"
)

// Node describes a simulated node. Only the name is required. A quantity that does not parse causes a panic.
type Node struct {
	Name string
	// Zone, unless empty, is the value of topology.kubernetes.io/zone.
	Zone string
	// Labels are added to the zone and the hostname.
	Labels map[string]string
	Taints []corev1.Taint
	// CPU and Memory are what pods may request: 8 and 32Gi by default.
	CPU, Memory string
	// Disks gives the size of the node's local pool, by storage class.
	Disks map[string]string
}

// Object returns the node as its kubelet would register it, Ready.
func (n *Node) Object() *corev1.Node {
	labels := map[string]string{corev1.LabelHostname: n.Name, corev1.LabelOSStable: "linux"}
	if n.Zone != "" {
		labels[corev1.LabelTopologyZone] = n.Zone
	}
	maps.Copy(labels, n.Labels)
	resources := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse(cmp.Or(n.CPU, "8")),
		corev1.ResourceMemory:           resource.MustParse(cmp.Or(n.Memory, "32Gi")),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Gi"),
		corev1.ResourcePods:             resource.MustParse("110"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: n.Taints},
		Status: corev1.NodeStatus{
			Capacity:    resources,
			Allocatable: resources,
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
				LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
			}},
		},
	}
}

// AddNode adds a node and the pools on its disks.
func (c *Cluster) AddNode(ctx context.Context, node Node) error {
	for class, size := range node.Disks {
		if err := c.CSI.AddPool(ctx, csi.LocalPool(class, node.Name, resource.MustParse(size))); err != nil {
			return err
		}
	}
	if _, err := c.Client.CoreV1().Nodes().Create(ctx, node.Object(), metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("adding node %s: %w", node.Name, err)
	}
	return nil
}

// RemoveNode deletes a node with its disks. Its PersistentVolumes stay, and so do its pods until the pod garbage
// collector removes them, about a minute later.
func (c *Cluster) RemoveNode(ctx context.Context, name string) error {
	if err := c.Client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return fmt.Errorf("removing node %s: %w", name, err)
	}
	return c.CSI.RemoveLocalPools(ctx, name)
}

// AddStorageClass creates a WaitForFirstConsumer class of the simulated driver. Its pools make it local or zonal.
func (c *Cluster) AddStorageClass(ctx context.Context, name string) error {
	_, err := c.Client.StorageV1().StorageClasses().Create(ctx, c.CSI.StorageClass(name), metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("adding storage class %s: %w", name, err)
	}
	return nil
}

// AddNamespace creates a namespace with its default ServiceAccount, so that pods are admitted at once.
func (c *Cluster) AddNamespace(ctx context.Context, name string) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := c.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("adding namespace %s: %w", name, err)
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	_, err := c.Client.CoreV1().ServiceAccounts(name).Create(ctx, account, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("adding the default ServiceAccount of %s: %w", name, err)
	}
	return nil
}
