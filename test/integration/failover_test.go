package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/internal/process"
	"berth.dev/berth/test/sandbox"
)

func leads(metrics string) bool {
	return strings.Contains(metrics, `leader_election_master_status{name="kube-scheduler"} 1`)
}

// The scheduler dies with claims in every state: untouched, annotated, and one of a member's two annotated.
func TestEveryMemberFindsItsNodeThoughTheSchedulerIsKilled(t *testing.T) {
	const groups = 6
	w := newPrivateWorld(t, sandbox.Options{})
	for _, zone := range []string{"a", "b", "c"} {
		for i := range groups {
			w.addNodes(node{name: fmt.Sprint(zone, i), zone: zone, disk: noDisk})
			w.addLocalPool(local, fmt.Sprint(zone, i), "100Gi", publishedAfter(3*time.Second))
		}
	}
	w.awaitPublished(local, "100Gi")
	options := []option{parallel, volumes("60Gi", "30Gi")}
	release := w.CSI.HoldVolumes(w.name(local))
	w.startBerth(sandbox.BerthOptions{})
	w.statefulSet("db0", 3, options...)
	w.awaitClaimThat("data2-db0-0", "has a node", func(c *corev1.PersistentVolumeClaim) bool { return selectedNode(c) != "" })
	w.berth.Kill()
	berth := w.berth
	w.berth = nil
	// It died between the two claims of one pod. The smaller one alone would leave room for a rival's larger one.
	_, err := w.Client.CoreV1().PersistentVolumeClaims(w.namespace).Patch(w.ctx, "data-db0-0", types.MergePatchType,
		fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, volume.AnnSelectedNode), metav1.PatchOptions{})
	w.must(err)
	w.awaitClaimThat("data-db0-0", "has no node", func(c *corev1.PersistentVolumeClaim) bool { return selectedNode(c) == "" })
	release()

	for i := 1; i < groups; i++ {
		w.statefulSet(fmt.Sprint("db", i), 3, options...)
		w.must(berth.Restart(w.ctx))
		if i%2 == 0 {
			w.awaitBound(fmt.Sprint("data2-db", i, "-0"))
		}
	}
	w.berth = berth
	for i := range groups {
		w.wantSpread(w.awaitRunning(fmt.Sprint("db", i), 3), byZone, 1, 1, 1)
	}
	w.wantNoFailedProvisioning()
}

// The steps are those of docs/tasks/hand-over-a-database.md.
func TestGoingBackToTheDefaultSchedulerWithBerthDead(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	w.startBerth(sandbox.BerthOptions{})
	w.addZones(zones{"a": 2, "b": 2, "c": 2})
	w.statefulSet("db", 3)
	home := w.nodeOf(w.awaitRunning("db", 3)[1])
	w.berth.Kill()
	w.berth = nil
	w.deletePod("db-1")
	w.awaitPodThat("db-1", "is pending", func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })

	set, err := w.Client.AppsV1().StatefulSets(w.namespace).Patch(w.ctx, "db", types.MergePatchType,
		[]byte(`{"spec": {"template": {"spec": {"schedulerName": "default-scheduler"}}}}`), metav1.PatchOptions{})
	w.must(err)
	w.eventually("the set is seen to have changed", func() bool {
		now, err := w.Client.AppsV1().StatefulSets(w.namespace).Get(w.ctx, "db", metav1.GetOptions{})
		return err == nil && now.Status.ObservedGeneration >= set.Generation
	})
	w.deletePod("db-1")
	w.eventually("every member runs under the default scheduler", func() bool {
		return len(observe.Only(w.podsOf("db"), func(pod *corev1.Pod) bool {
			return observe.IsReady(pod) && pod.Spec.SchedulerName == corev1.DefaultSchedulerName
		})) == 3
	})
	w.wantOn(w.awaitPod("db-1"), home)
}

// BenchmarkTakeover measures, with the default lease, the time from the leader's end until the standby has bound a pod.
func BenchmarkTakeover(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	ctx := b.Context()
	box, err := sandbox.Start(ctx, sandbox.Options{})
	must(err)
	defer func() { must(box.Close()) }()
	must(box.AddNode(ctx, sandbox.Node{Name: "n"}))
	var pair [2]*sandbox.Scheduler
	for i := range pair {
		pair[i], err = box.StartBerth(ctx, sandbox.BerthOptions{LeaderElect: true})
		must(err)
	}
	pods := box.Client.CoreV1().Pods(metav1.NamespaceDefault)
	schedule := func() {
		pod, err := pods.Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
			Spec:       corev1.PodSpec{SchedulerName: berthScheduler, Containers: []corev1.Container{{Name: "main", Image: "none"}}},
		}, metav1.CreateOptions{})
		must(err)
		must(wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
			pod, err = pods.Get(ctx, pod.Name, metav1.GetOptions{})
			return pod.Spec.NodeName != "", err
		}))
	}
	schedule()
	for name, end := range map[string]func(*process.Process){"SIGKILL": (*process.Process).Kill, "SIGTERM": (*process.Process).Stop} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				if metrics, _ := pair[0].Metrics(ctx); !leads(metrics) {
					pair[0], pair[1] = pair[1], pair[0]
				}
				b.StartTimer()
				end(pair[0].Process)
				schedule()
				b.StopTimer()
				must(pair[0].Restart(ctx))
				b.StartTimer()
			}
		})
	}
}
