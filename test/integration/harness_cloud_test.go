package integration

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic/dynamicinformer"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/test/sandbox"
	"berth.dev/berth/test/sandbox/csi"
)

// cloud boots the machines that Karpenter's kwok provider makes, and keeps the bill. That provider only creates a Node object.
type cloud struct {
	mu sync.Mutex
	// disk is the size of each new machine's pool in the class local.
	disk string
	// orders has the zone of every NodeClaim that the world's pool has ever had, by its name.
	orders map[string]string
}

func startCloud(w *world) *cloud {
	c := &cloud{disk: "100Gi", orders: map[string]string{}}
	claims := schema.GroupVersionResource{Group: "karpenter.sh", Version: "v1", Resource: "nodeclaims"}
	informer := dynamicinformer.NewDynamicSharedInformerFactory(w.Dynamic, 0).ForResource(claims).Informer()
	_, err := informer.AddEventHandler(watch.Handler(func(_, claim *unstructured.Unstructured) {
		if claim != nil && claim.GetLabels()["karpenter.sh/nodepool"] == w.id {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.orders[claim.GetName()] = w.short(claim.GetLabels()[corev1.LabelTopologyZone])
		}
	}))
	w.must(err)

	var running sync.WaitGroup
	w.t.Cleanup(running.Wait)
	running.Go(func() { informer.RunWithContext(w.ctx) })
	hasDisk := map[string]bool{}
	running.Go(func() {
		wait.UntilWithContext(w.ctx, func(ctx context.Context) { c.boot(ctx, w, hasDisk) }, 10*pollInterval)
	})
	return c
}

// boot makes each new node ready and, as on a real one, gives it its disk a moment later. What fails is tried again.
func (c *cloud) boot(ctx context.Context, w *world, hasDisk map[string]bool) {
	nodes, _ := w.liveNodes.List(labels.Everything()) // A cache does not fail.
	for _, node := range nodes {
		switch {
		case !strings.HasPrefix(node.Spec.ProviderID, "kwok://"):
		case len(node.Status.Conditions) == 0:
			node = node.DeepCopy()
			node.Status.Capacity = node.Status.Allocatable
			node.Status.Conditions = new(sandbox.Node).Object().Status.Conditions
			_, _ = w.Client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
		case !hasDisk[node.Name]:
			pool := csi.LocalPool(w.name(local), node.Labels[corev1.LabelHostname], c.diskSize())
			hasDisk[node.Name] = w.CSI.AddPool(ctx, pool) == nil
		}
	}
}

func (c *cloud) diskSize() resource.Quantity {
	c.mu.Lock()
	defer c.mu.Unlock()
	return resource.MustParse(c.disk)
}

func (c *cloud) sellDisksOf(size string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.disk = size
}

// bought returns the zone of each order, in order.
func (c *cloud) bought() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Values(c.orders))
}
