package csi

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/test/sandbox/internal/reconcile"
)

// watchPods has volumes follow their pods until ctx ends. Only a class of that kind needs it.
func (d *Driver) watchPods(ctx context.Context, factory informers.SharedInformerFactory) error {
	pods := factory.Core().V1().Pods()
	queue := reconcile.NewQueue(func(ctx context.Context, name cache.ObjectName) error {
		pod, err := pods.Lister().Pods(name.Namespace).Get(name.Name)
		if err != nil {
			return ignoreNotFound(err)
		}
		return d.follow(ctx, pod)
	})
	if err := feed(queue, pods.Informer()); err != nil {
		return fmt.Errorf("watching pods: %w", err)
	}
	factory.StartWithContext(ctx)
	go queue.Run(ctx, 1)
	return nil
}

// follow rebuilds the volumes that follow a pod on its node.
func (d *Driver) follow(ctx context.Context, pod *corev1.Pod) error {
	if pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil {
		return nil
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim, err := d.claims.PersistentVolumeClaims(pod.Namespace).Get(volume.PersistentVolumeClaim.ClaimName)
		if err != nil || claim.Spec.StorageClassName == nil || !d.kindOf(*claim.Spec.StorageClassName).Follows {
			continue
		}
		node, err := d.findNode(ctx, pod.Spec.NodeName)
		if err != nil {
			return ignoreNotFound(err)
		}
		d.move(volumeName(claim), *claim.Spec.StorageClassName, node)
	}
	return nil
}

// move takes a volume to the pool of a node. Where that lacks the room, the volume stays, and serves the pod from afar.
func (d *Driver) move(volume, class string, node *corev1.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	old := d.allocations[volume]
	p := d.class(class).poolOf(node)
	if old == nil || p == nil || p == old.pool {
		return
	}
	moved := &allocation{pool: p, disk: p.emptiestDisk(), thin: old.thin}
	if err := d.resize(moved, old.size); err != nil {
		return
	}
	d.giveBack(old)
	d.allocations[volume] = moved
}
