package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
)

const (
	storageClass = "local"
	diskSize     = "200Gi"
	// trialLabel, on a node, names the namespace whose pods it takes.
	trialLabel = "demo.berth.dev/trial"

	pollInterval = 400 * time.Millisecond
	// secondChance is how long a refusal must stand before it is reported, since schedulers retry.
	secondChance = 3 * time.Second
)

// trial is one scene under one scheduler. Its nodes' names start with its namespace.
type trial struct {
	cluster   *sandbox.Cluster
	examples  string
	scene     *scene
	scheduler scheduler
	namespace string
}

func newTrial(cluster *sandbox.Cluster, root string, s *scene, by scheduler) *trial {
	return &trial{
		cluster:   cluster,
		examples:  filepath.Join(root, "manifests", "examples"),
		scene:     s,
		scheduler: by,
		namespace: s.name + "-" + by.name,
	}
}

func addDefaultClass(ctx context.Context, cluster *sandbox.Cluster) error {
	class := cluster.CSI.StorageClass(storageClass)
	metav1.SetMetaDataAnnotation(&class.ObjectMeta, "storageclass.kubernetes.io/is-default-class", "true")
	_, err := cluster.Client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{})
	return err
}

func (t *trial) play(ctx context.Context) (outcome, error) {
	if err := t.prepare(ctx); err != nil {
		return outcome{}, err
	}
	if err := t.apply(ctx, t.scene.manifest); err != nil {
		return outcome{}, err
	}
	if t.scene.then != nil {
		if _, err := t.settle(ctx); err != nil {
			return outcome{}, err
		}
		if err := t.scene.then(ctx, t); err != nil {
			return outcome{}, err
		}
	}
	return t.settle(ctx)
}

// prepare makes the namespace and the nodes, and waits until the disks are published.
func (t *trial) prepare(ctx context.Context) error {
	if err := t.cluster.AddNamespace(ctx, t.namespace); err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"scheduler.alpha.kubernetes.io/node-selector": %q}}}`,
		t.nodeSelector())
	_, err := t.cluster.Client.CoreV1().Namespaces().
		Patch(ctx, t.namespace, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return err
	}
	for _, n := range t.scene.nodes {
		err := t.cluster.AddNode(ctx, sandbox.Node{
			Name:   t.namespace + "-" + n.name,
			Zone:   n.zone,
			CPU:    n.cpu,
			Memory: n.memory,
			Labels: map[string]string{trialLabel: t.namespace},
			Disks:  map[string]string{storageClass: diskSize},
		})
		if err != nil {
			return err
		}
	}
	_, err = t.settle(ctx)
	return err
}

func (t *trial) nodeSelector() string { return trialLabel + "=" + t.namespace }

func (t *trial) apply(ctx context.Context, example string) error {
	manifest, err := os.ReadFile(filepath.Clean(filepath.Join(t.examples, example)))
	if err != nil {
		return err
	}
	manifest, err = t.scheduler.adapt(manifest)
	if err != nil {
		return fmt.Errorf("%s: %w", example, err)
	}
	return t.cluster.Apply(ctx, t.namespace, manifest)
}

// restart deletes a pod, and waits until its StatefulSet has made it again.
func (t *trial) restart(ctx context.Context, name string) error {
	pods := t.cluster.Client.CoreV1().Pods(t.namespace)
	old, err := pods.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if err := pods.Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return await(ctx, "a new pod "+name, func(ctx context.Context) (bool, error) {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil && pod.UID != old.UID, err
	})
}

// awaitRefused waits until the scheduler has found no node for the one pod that the selector picks.
func (t *trial) awaitRefused(ctx context.Context, selector string) error {
	return await(ctx, "the pod with "+selector+" to be refused", func(ctx context.Context) (bool, error) {
		pods, err := t.cluster.Client.CoreV1().Pods(t.namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		return err == nil && len(pods.Items) > 0 && observe.IsRefused(&pods.Items[0]), err
	})
}

// settle waits until every member runs or is refused, the driver has caught up, and no refusal is new.
func (t *trial) settle(ctx context.Context) (outcome, error) {
	var last outcome
	changed := time.Now()
	err := await(ctx, "every member to run or be refused", func(ctx context.Context) (bool, error) {
		s, err := t.snapshot(ctx)
		if err != nil {
			return false, err
		}
		now := s.outcome()
		now.scheduler = t.scheduler.title
		atRest := now.decided() && s.driverIdle()
		if !atRest || !reflect.DeepEqual(now.withoutReasons(), last.withoutReasons()) {
			changed = time.Now()
		}
		last = now
		totals := now.totals()
		allRun := totals.running == totals.members
		refusalsHaveStood := time.Since(changed) >= secondChance
		return atRest && (allRun || refusalsHaveStood), nil
	})
	return last, err
}

func await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextCancel(ctx, pollInterval, true, done); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
