package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
)

const (
	// patience bounds every wait.
	patience = 10 * time.Minute
	writers  = 16
)

// machine is the size of a node.
type machine struct{ cpus, diskGiB int64 }

func (m machine) node(name string, index int, class string) sandbox.Node {
	return sandbox.Node{
		Name:   name,
		Zone:   zones[index%len(zones)],
		CPU:    strconv.FormatInt(m.cpus, 10),
		Memory: fmt.Sprintf("%dGi", 4*m.cpus),
		Disks:  map[string]string{class: fmt.Sprintf("%dGi", m.diskGiB)},
	}
}

func await(ctx context.Context, what string, interval time.Duration, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, interval, patience, true, done); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

// inParallel calls do for every index below n, until a call fails.
func inParallel(ctx context.Context, n int, do func(ctx context.Context, index int) error) error {
	calls, callCtx := errgroup.WithContext(ctx)
	calls.SetLimit(writers)
	for i := 0; i < n && callCtx.Err() == nil; i++ {
		calls.Go(func() error { return do(callCtx, i) })
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// collection is the part of a typed client that lists and deletes.
type collection[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

// deleteAll deletes the objects of a collection that match a selector, without a grace period, and waits until they are gone.
func deleteAll[L runtime.Object](ctx context.Context, objects collection[L], selector string) error {
	return await(ctx, "objects to be deleted", 200*time.Millisecond, func(ctx context.Context) (bool, error) {
		list, err := objects.List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return false, err
		}
		items, err := meta.ExtractList(list)
		if err != nil {
			return false, err
		}
		err = inParallel(ctx, len(items), func(ctx context.Context, i int) error {
			object := items[i].(metav1.Object)
			if grace := object.GetDeletionGracePeriodSeconds(); grace != nil && *grace == 0 {
				return nil // Only a finalizer keeps it.
			}
			if err := objects.Delete(ctx, object.GetName(), *metav1.NewDeleteOptions(0)); !apierrors.IsNotFound(err) {
				return err
			}
			return nil
		})
		return len(items) == 0, err
	})
}

// deleteGroups empties a namespace of everything but its claims, and the pods that a selector leaves out.
func deleteGroups(ctx context.Context, cluster *sandbox.Cluster, namespace, pods string) error {
	if err := deleteAll(ctx, cluster.Client.AppsV1().StatefulSets(namespace), ""); err != nil {
		return err
	}
	if err := deleteAll(ctx, cluster.Client.AppsV1().ControllerRevisions(namespace), ""); err != nil {
		return err
	}
	if err := deleteAll(ctx, cluster.Client.CoreV1().Pods(namespace), pods); err != nil {
		return err
	}
	return deleteAll(ctx, cluster.Client.SchedulingV1beta1().PodGroups(namespace), "")
}

// deleteClaims deletes a namespace's claims, and waits until the driver has deleted their volumes.
func deleteClaims(ctx context.Context, cluster *sandbox.Cluster, namespace string) error {
	if err := deleteAll(ctx, cluster.Client.CoreV1().PersistentVolumeClaims(namespace), ""); err != nil {
		return err
	}
	return await(ctx, "volumes to be deleted", 200*time.Millisecond, func(ctx context.Context) (bool, error) {
		volumes, err := cluster.Client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return false, err
		}
		left := count(volumes.Items, func(volume *corev1.PersistentVolume) bool { return volume.Spec.ClaimRef.Namespace == namespace })
		return left == 0, nil
	})
}

func count[T any](items []T, counts func(*T) bool) int {
	n := 0
	for i := range items {
		if counts(&items[i]) {
			n++
		}
	}
	return n
}

func hasVolume(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound
}

// isTurnedAway reports whether a scheduler has tried a pod in vain. Unlike observe.IsRefused, it counts an error too.
func isTurnedAway(pod *corev1.Pod) bool {
	return observe.Scheduled(pod).Status == corev1.ConditionFalse
}
