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

const (
	memberMilliCPU = 500
	memberDiskGiB  = 10
	plannedMembers = 300
	// In a nearly full cluster, one node in this many has room.
	roomEvery = 20
)

// workload is one row of the cost table. Unless it says otherwise, it places a backlog of three-member groups.
type workload struct {
	name string
	// class is that of each member's one claim. Without it, members have none.
	class string
	// everySize workloads run at each size of the cluster, and the others at the largest.
	everySize bool
	berthOnly bool
	// peerGroups, if set, limits the groups that the stock scheduler gets, so that it finishes in seconds.
	peerGroups func(nodes int) int
	// live groups are created while the scheduler is placing them.
	live bool
	// large replaces the groups with one large ordered group, whose first pod is the only one.
	large bool
	// prepare, if set, runs before the first scheduler starts. It returns how many objects of note it left waiting or
	// running in the background namespace.
	prepare func(*bench, context.Context) (int, error)
	// keepsClaims leaves the claims that prepare made from one scheduler to the next.
	keepsClaims bool
	// keepsBackground leaves what prepare made to the next workload.
	keepsBackground bool
}

// workloads are in the order in which they run.
var workloads = []workload{
	{name: report.NoVolumes, everySize: true},
	{name: report.Local, class: localClass, everySize: true, peerGroups: func(n int) int { return 2_500_000 / (n * n) }},
	{name: report.Zonal, class: zonalClass, everySize: true, peerGroups: func(n int) int { return min(30, 75_000/n) }},
	{
		name: report.Returning, class: localClass, everySize: true, peerGroups: func(n int) int { return 100_000 / n },
		prepare: (*bench).seedVolumes, keepsClaims: true,
	},
	{name: report.NearlyFull, peerGroups: func(n int) int { return 300_000 / n }, prepare: (*bench).fillNodes},
	{name: report.Plan, class: localClass, berthOnly: true, large: true},
	{name: report.Live, class: localClass, berthOnly: true, live: true},
	{name: report.Blocked, class: localClass, berthOnly: true, live: true, prepare: (*bench).addBlocked},
	{
		name: report.ResidentFew, berthOnly: true, keepsBackground: true,
		prepare: func(b *bench, ctx context.Context) (int, error) { return b.addResidents(ctx, b.options.residents/10) },
	},
	{
		name: report.ResidentMany, peerGroups: func(n int) int { return 300_000 / n }, keepsBackground: true,
		prepare: func(b *bench, ctx context.Context) (int, error) { return b.addResidents(ctx, b.options.residents) },
	},
}

// groups returns what a scheduler is to place, and how many pods that makes.
func (w *workload) groups(scheduler string, nodes, wanted int) (groups []group, pods int) {
	if w.large {
		g := smallGroup(0, w.class)
		g.members, g.ordered, g.unready = plannedMembers, true, true
		return []group{g}, 1
	}
	if w.class != "" {
		wanted = groupsWithVolumes(wanted)
	}
	if scheduler != report.Berth && w.peerGroups != nil {
		wanted = min(wanted, max(1, w.peerGroups(nodes)))
	}
	for i := range wanted {
		groups = append(groups, smallGroup(i, w.class))
	}
	return groups, wanted * groupSize
}

// groupsWithVolumes halves the groups, since volumes take the control plane long to make and to delete.
func groupsWithVolumes(groups int) int { return (groups + 1) / 2 }

func smallGroup(index int, class string) group {
	g := group{name: fmt.Sprintf("db%d", index), members: groupSize, milliCPU: memberMilliCPU, class: class}
	if class != "" {
		g.claims = []int64{memberDiskGiB}
	}
	return g
}

// home returns the node of the nth member. Members in a row are in different zones.
func (b *bench) home(n int) string { return nodeName(n % (b.nodes - b.nodes%len(zones))) }

// seedVolumes makes the claims that the groups will look for, each bound to a volume on the member's home.
func (b *bench) seedVolumes(ctx context.Context) (int, error) {
	claims, members := b.Client.CoreV1().PersistentVolumeClaims(measuredNamespace), groupsWithVolumes(b.options.groups)*groupSize
	err := inParallel(ctx, members, func(ctx context.Context, i int) error {
		g := smallGroup(i/groupSize, localClass)
		claim := g.claimTemplate(0)
		claim.Name = fmt.Sprintf("%s-%s-%d", claim.Name, g.name, i%groupSize)
		claim.Annotations = map[string]string{volumehelper.AnnSelectedNode: b.home(i)}
		_, err := claims.Create(ctx, &claim, metav1.CreateOptions{})
		return err
	})
	if err != nil {
		return 0, err
	}
	return 0, await(ctx, "the members' volumes", 200*time.Millisecond, func(ctx context.Context) (bool, error) {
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
	return len(pods), b.runPods(ctx, pods)
}

// addResidents brings the members that run in the background up to a number, in whole groups.
func (b *bench) addResidents(ctx context.Context, members int) (int, error) {
	var pods []*corev1.Pod
	for ; b.residents < members-members%groupSize; b.residents++ {
		pod := boundPod(fmt.Sprintf("resident-%d", b.residents), b.home(b.residents), memberMilliCPU)
		pod.Labels = map[string]string{berth.LabelGroup: fmt.Sprintf("resident%d", b.residents/groupSize)}
		pods = append(pods, pod)
	}
	return b.residents, b.runPods(ctx, pods)
}

// addBlocked creates groups that fit nowhere: half for want of CPU, and half for want of disk.
func (b *bench) addBlocked(ctx context.Context) (int, error) {
	b.unplaceable = b.options.blocked * groupSize
	err := inParallel(ctx, b.options.blocked, func(ctx context.Context, i int) error {
		g := smallGroup(i, "")
		if i%2 == 0 {
			g.milliCPU = (costMachine.cpus + 1) * 1000
		} else {
			g.class, g.claims = localClass, []int64{costMachine.diskGiB + 1}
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
	return await(ctx, "the unplaceable pods "+what, 500*time.Millisecond, func(ctx context.Context) (bool, error) {
		pods, err := b.Client.CoreV1().Pods(backgroundNamespace).List(ctx, metav1.ListOptions{})
		return err == nil && count(pods.Items, meets) == b.unplaceable, err
	})
}

func boundPod(name, node string, milliCPU int64) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: podSpec(report.Berth, milliCPU)}
	pod.Spec.NodeName, pod.Spec.AutomountServiceAccountToken = node, new(false)
	return pod
}

// runPods creates bound pods in the background, and waits until the kubelets have started them.
func (b *bench) runPods(ctx context.Context, pods []*corev1.Pod) error {
	api := b.Client.CoreV1().Pods(backgroundNamespace)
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
