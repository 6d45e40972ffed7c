package integration

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"berth.dev/berth/test/sandbox"
)

const (
	rackLabel = "topology.kubernetes.io/rack"
	nodeCPU   = "8"
)

// node describes a node with nodeCPU cores. An empty region, zone or rack leaves that label out.
type node struct {
	name, region, zone, rack string
	// disk is the size of its pool in the class local: 100Gi by default, or noDisk.
	disk string
}

const noDisk = "none"

// zones gives the number of nodes in each zone.
type zones map[string]int

// addZones adds nodes named a1, a2, b1 and so on, and gives each zone a large pool in the class zonal.
func (w *world) addZones(sizes zones) {
	w.t.Helper()
	var nodes []node
	for _, zone := range slices.Sorted(maps.Keys(sizes)) {
		w.addZonalPool(zonal, zone, "1Ti")
		for i := range sizes[zone] {
			nodes = append(nodes, node{name: fmt.Sprint(zone, i+1), zone: zone})
		}
	}
	w.addNodes(nodes...)
}

func (w *world) addNodes(nodes ...node) {
	w.t.Helper()
	for _, n := range nodes {
		spec := sandbox.Node{
			Name:   w.name(n.name),
			CPU:    nodeCPU,
			Labels: map[string]string{worldKey: w.id},
			Taints: []corev1.Taint{{Key: worldKey, Value: w.id, Effect: corev1.TaintEffectNoSchedule}},
		}
		if n.region != "" {
			spec.Labels[corev1.LabelTopologyRegion] = w.name(n.region)
		}
		if n.zone != "" {
			spec.Zone = w.name(n.zone)
		}
		if n.rack != "" {
			spec.Labels[rackLabel] = n.rack
		}
		switch n.disk {
		case noDisk:
		case "":
			spec.Disks = map[string]string{w.name(local): "100Gi"}
		default:
			spec.Disks = map[string]string{w.name(local): n.disk}
		}
		w.must(w.AddNode(w.ctx, spec))
		w.nodes[spec.Name] = spec.Object()
	}
	w.awaitNodeThat(nodes[len(nodes)-1].name, "exists", func(n *corev1.Node) bool { return n != nil })
}

// awaitNodeThat waits until a change to a node has gone out to watchers. Nodes and pods travel on separate watches,
// so a pod made straight after the change could otherwise reach the scheduler first. A deleted node is nil.
func (w *world) awaitNodeThat(name, what string, holds func(*corev1.Node) bool) {
	w.t.Helper()
	w.eventually("node "+name+" "+what, func() bool {
		n, _ := w.liveNodes.Get(w.name(name)) // The only error is NotFound.
		return holds(n)
	})
}

// removeNode deletes a node with its disk. The pods that were bound to it stay.
func (w *world) removeNode(name string) {
	w.t.Helper()
	w.must(w.RemoveNode(w.ctx, w.name(name)))
	w.awaitNodeThat(name, "is gone", func(n *corev1.Node) bool { return n == nil })
}

// cordon marks a node unschedulable and taints it, as kubectl and the node lifecycle controller would.
func (w *world) cordon(name string) (uncordon func()) {
	w.t.Helper()
	w.updateNode(name, func(n *corev1.Node) {
		n.Spec.Unschedulable = true
		n.Spec.Taints = append(n.Spec.Taints,
			corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	})
	w.awaitNodeThat(name, "is cordoned", func(n *corev1.Node) bool { return n.Spec.Unschedulable })
	return func() {
		w.updateNode(name, func(n *corev1.Node) { n.Spec = w.nodes[n.Name].Spec })
	}
}

func (w *world) updateNode(name string, change func(*corev1.Node)) {
	w.t.Helper()
	w.must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		n, err := w.Client.CoreV1().Nodes().Get(w.ctx, w.name(name), metav1.GetOptions{})
		if err != nil {
			return err
		}
		change(n)
		_, err = w.Client.CoreV1().Nodes().Update(w.ctx, n, metav1.UpdateOptions{})
		return err
	}))
}

// fill takes all the CPU of an idle node with a pod that no scheduler placed.
func (w *world) fill(name string) (empty func()) {
	w.t.Helper()
	filler := w.occupy(name)
	return func() { w.deletePod(filler.Name) }
}

// nodeOf returns the short name of a pod's node.
func (w *world) nodeOf(pod *corev1.Pod) string { return w.short(pod.Spec.NodeName) }

// zoneOf returns the short name of the zone of a pod's node.
func (w *world) zoneOf(pod *corev1.Pod) string { return w.short(byZone(w.nodes[pod.Spec.NodeName])) }

// nodesIn returns the short names of a zone's nodes.
func (w *world) nodesIn(zone string) []string {
	var names []string
	for name, n := range w.nodes {
		if byZone(n) == w.name(zone) {
			names = append(names, w.short(name))
		}
	}
	return names
}

// level names the failure domain that a node is in.
type level func(*corev1.Node) string

func byZone(n *corev1.Node) string { return n.Labels[corev1.LabelTopologyZone] }
func byRack(n *corev1.Node) string { return byZone(n) + "/" + n.Labels[rackLabel] }
func byNode(n *corev1.Node) string { return n.Name }
