package integration

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
)

const (
	berthScheduler = "berth"
	// worldKey is both the label and the taint that keep a world's nodes to its own pods.
	worldKey = "test.berth.dev/world"
)

var worldCount atomic.Int32

// world is one test's part of a cluster. Its methods end the test when they fail. Most of its objects stay until the
// cluster ends, because deleting a namespace costs more than most tests do.
type world struct {
	*cluster
	t   *testing.T
	ctx context.Context //nolint:containedctx // It is the test's own, and spares every helper an argument.

	// id, such as w007, is the first namespace, and starts the name of everything that has no namespace.
	id        string
	namespace string
	// scheduler is the schedulerName of pods that do not choose one.
	scheduler string
	// berth is nil until Berth is started.
	berth *sandbox.Scheduler
	// controller is nil until one is started.
	controller *sandbox.Controller
	// nodes holds every node that was ever added, by its full name.
	nodes map[string]*corev1.Node
}

// newWorld runs the test in parallel on the shared cluster.
func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return enter(t, busyCluster.get(t), busyCluster.getBerth(t))
}

// newQuietWorld runs the test on a cluster where nothing else happens meanwhile. It is for showing that a waiting pod
// is retried when its own cause is gone: on the shared cluster, other tests' events could wake it.
func newQuietWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	quietTurn.Lock()
	t.Cleanup(quietTurn.Unlock)
	return enter(t, quietCluster.get(t), quietCluster.getBerth(t))
}

// newStockWorld is like newWorld, but its pods go to the stock scheduler and it does not need Berth.
func newStockWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := enter(t, busyCluster.get(t), nil)
	w.scheduler = corev1.DefaultSchedulerName
	return w
}

// newPrivateWorld gives the test a cluster of its own, whose processes it may stop. Berth runs only after startBerth.
func newPrivateWorld(t *testing.T, options sandbox.Options) *world {
	t.Helper()
	t.Parallel()
	return enter(t, privateCluster(t, options), nil)
}

// enter makes a world on a cluster: its namespace and its two storage classes. berth may be nil.
func enter(t *testing.T, c *cluster, berth *sandbox.Scheduler) *world {
	t.Helper()
	id := fmt.Sprintf("w%03d", worldCount.Add(1))
	w := &world{
		cluster:   c,
		t:         t,
		ctx:       t.Context(),
		id:        id,
		namespace: id,
		scheduler: berthScheduler,
		berth:     berth,
		nodes:     map[string]*corev1.Node{},
	}
	w.must(trackSources())
	w.must(w.AddNamespace(w.ctx, w.namespace))
	w.must(w.AddStorageClass(w.ctx, w.name(local)))
	w.must(w.AddStorageClass(w.ctx, w.name(zonal)))
	t.Cleanup(w.leave)
	return w
}

// inNamespace returns a view of the world, with the same nodes and classes, in a new namespace.
func (w *world) inNamespace(name string) *world {
	w.t.Helper()
	other := *w
	other.namespace = w.name(name)
	w.must(w.AddNamespace(w.ctx, other.namespace))
	w.t.Cleanup(other.leave)
	return &other
}

// startBerth starts a replica on a private cluster.
func (w *world) startBerth(options sandbox.BerthOptions) {
	w.t.Helper()
	berth, err := w.StartBerth(w.ctx, options)
	w.must(err)
	w.berth = berth
}

// name returns the cluster-wide name of one of the world's nodes, zones, regions or classes.
func (w *world) name(short string) string { return w.id + "-" + short }

// short is the inverse of name.
func (w *world) short(name string) string { return strings.TrimPrefix(name, w.id+"-") }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// leave ends the test's use of a namespace.
func (w *world) leave() {
	w.describeIfFailed()
	if !w.alone {
		w.dismissWaitingPods()
	}
}

// dismissWaitingPods deletes the pods that have no node, and their StatefulSets. Each node that a later test adds would have
// them tried again.
func (w *world) dismissWaitingPods() {
	ctx := context.WithoutCancel(w.ctx) // The test's own has ended.
	for _, pod := range w.podsOf("") {
		if observe.IsBound(pod) {
			continue
		}
		if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "StatefulSet" {
			err := w.Client.AppsV1().StatefulSets(w.namespace).Delete(ctx, owner.Name, metav1.DeleteOptions{})
			w.must(client.IgnoreNotFound(err))
		}
		err := w.Client.CoreV1().Pods(w.namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})
		w.must(client.IgnoreNotFound(err))
	}
}

// describeIfFailed logs what is needed to understand a failure once the cluster is gone.
func (w *world) describeIfFailed() {
	if !w.t.Failed() {
		return
	}
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, pod := range w.podsOf("") {
		add("pod %s: %s %s on %q %s", pod.Name, pod.Status.Phase, pod.Status.Reason, pod.Spec.NodeName, observe.WhyWaiting(pod))
	}
	claims, _ := w.claims.PersistentVolumeClaims(w.namespace).List(labels.Everything()) // A cache does not fail.
	for _, claim := range claims {
		add("claim %s: %s, selected node %q", claim.Name, claim.Status.Phase, selectedNode(claim))
	}
	for _, event := range w.warnings() {
		add("warning %s on %s: %s", event.Reason, event.InvolvedObject.Name, event.Message)
	}
	slices.Sort(lines)
	if w.berth != nil {
		log, _ := os.ReadFile(w.berth.LogPath()) // Without it, the rest is still worth having.
		for line := range strings.Lines(string(log)) {
			if strings.Contains(line, w.namespace+"/") {
				add("berth: %s", strings.TrimSpace(line))
			}
		}
	}
	if w.controller != nil {
		add("the controller's log ends:\n%s", w.controller.LogTail())
	}
	w.t.Logf("namespace %s:\n%s", w.namespace, strings.Join(lines, "\n"))
}
