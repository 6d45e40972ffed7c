package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/perf/report"
)

// home returns the node of the nth member. Members in a row are in different zones.
func (b *bench) home(n int) string { return nodeName(n % (b.nodes - b.nodes%len(zones))) }

// seedVolumes makes the claims that the groups will look for, each bound to a volume on the member's home.
func (b *bench) seedVolumes(ctx context.Context) (int, error) {
	return 0, b.seedClaims(ctx, groupsWithVolumes(b.options.groups))
}

// seedZones makes groups with volumes, whose members run in all zones but the first.
func (b *bench) seedZones(ctx context.Context) (int, error) {
	if err := b.seedClaims(ctx, b.options.returning); err != nil {
		return 0, err
	}
	var siblings []*corev1.Pod
	for i := range b.options.returning * groupSize {
		g := smallGroup(i/groupSize, localClass)
		if ordinal := i % groupSize; ordinal > 0 {
			pod := g.member(ordinal, corev1.DefaultSchedulerName) // Berth would begin by writing notes for pods of its own.
			pod.Labels[siblingLabel] = "true"
			pod.Spec.NodeName = b.home(i)
			siblings = append(siblings, pod)
		}
	}
	return len(siblings), b.runPods(ctx, measuredNamespace, siblings)
}

func (b *bench) seedClaims(ctx context.Context, groups int) error {
	claims := b.Client.CoreV1().PersistentVolumeClaims(measuredNamespace)
	members := groups * groupSize
	err := inParallel(ctx, members, func(ctx context.Context, i int) error {
		g := smallGroup(i/groupSize, localClass)
		claim := g.claimTemplate(0)
		claim.Name = g.claimName(i % groupSize)
		claim.Annotations = map[string]string{volumehelper.AnnSelectedNode: b.home(i)}
		_, err := claims.Create(ctx, &claim, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return err
	}
	return await(ctx, "the members' volumes", time.Second, func(ctx context.Context) (bool, error) {
		list, err := claims.List(ctx, metav1.ListOptions{})
		return err == nil && count(list.Items, hasVolume) == members, err
	})
}

// fillNodes leaves most nodes with less CPU than a member needs.
func (b *bench) fillNodes(ctx context.Context) (int, error) {
	var pods []*corev1.Pod
	for i := range b.nodes {
		if i%roomEvery != 0 {
			pods = append(pods, boundPod("filler-"+nodeName(i), nodeName(i), costMachine.cpus*1000-memberMilliCPU/2))
		}
	}
	return len(pods), b.runPods(ctx, backgroundNamespace, pods)
}

// addResidents brings the members that run in the background up to a number, in whole groups.
func (b *bench) addResidents(ctx context.Context, members int) (int, error) {
	var pods []*corev1.Pod
	wanted := members - members%groupSize
	for b.residents < wanted {
		pod := boundPod(fmt.Sprintf("resident-%d", b.residents), b.home(b.residents), memberMilliCPU)
		pod.Labels = map[string]string{berth.LabelGroup: fmt.Sprintf("resident%d", b.residents/groupSize)}
		pods = append(pods, pod)
		b.residents++
	}
	return b.residents, b.runPods(ctx, backgroundNamespace, pods)
}

// addBlocked creates groups that fit nowhere: half for want of CPU, and half for want of disk.
func (b *bench) addBlocked(ctx context.Context) (int, error) {
	b.unplaceable = b.options.blocked * groupSize
	err := inParallel(ctx, b.options.blocked, func(ctx context.Context, i int) error {
		g := smallGroup(i, "")
		if i%2 == 0 {
			g.milliCPU = (costMachine.cpus + 1) * 1000
		} else {
			g.class = localClass
			g.claims = []int64{costMachine.diskGiB + 1}
		}
		return g.create(ctx, b.Client, backgroundNamespace, report.Berth)
	})
	if err != nil {
		return 0, err
	}
	return b.options.blocked, b.awaitBackground(ctx, "to be created", func(*corev1.Pod) bool { return true })
}

// awaitBackground waits until every unplaceable pod meets a condition.
func (b *bench) awaitBackground(ctx context.Context, what string, meets func(*corev1.Pod) bool) error {
	return await(ctx, "the unplaceable pods "+what, 3*time.Second, func(ctx context.Context) (bool, error) {
		pods, err := b.Client.CoreV1().Pods(backgroundNamespace).List(ctx, metav1.ListOptions{})
		return err == nil && count(pods.Items, meets) == b.unplaceable, err
	})
}

func boundPod(name, node string, milliCPU int64) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: podSpec(report.Berth, milliCPU)}
	pod.Spec.NodeName = node
	pod.Spec.AutomountServiceAccountToken = new(false)
	return pod
}

// runPods creates bound pods, and waits until the kubelets have started them.
func (b *bench) runPods(ctx context.Context, namespace string, pods []*corev1.Pod) error {
	api := b.Client.CoreV1().Pods(namespace)
	err := inParallel(ctx, len(pods), func(ctx context.Context, i int) error {
		_, err := api.Create(ctx, pods[i], metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return err
	}
	return await(ctx, "the background pods to run", 500*time.Millisecond, func(ctx context.Context) (bool, error) {
		waiting, err := api.List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Pending", Limit: 1})
		return err == nil && len(waiting.Items) == 0, err
	})
}
