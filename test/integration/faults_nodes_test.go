//go:build unix

package integration

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
)

// The storm's nodes, and their faults. The target of each is a zone, so that no two meet on one node.

const (
	nodesPerZone = 5
	smallPerZone = 2
)

var stormZones = []string{"a", "b", "c"}

func (s *storm) addFleet() {
	for _, zone := range stormZones {
		s.addZonalPool(zonal, zone, "10Ti")
		s.fillZone(zone)
	}
}

func (s *storm) fillZone(zone string) {
	for i := range nodesPerZone {
		s.addNode(zone, i < smallPerZone)
	}
}

// addNode adds a node whose capacity is published late. A small one has room for one member.
func (s *storm) addNode(zone string, small bool) {
	s.made++
	name, disk := fmt.Sprint(zone, s.made), "2000Gi"
	if small {
		name, disk = name+"-small", "10Gi"
	}
	s.addLocalPool(local, name, disk, publishedAfter(2*time.Second))
	s.addNodes(node{name: name, zone: zone, disk: noDisk})
	s.live = append(s.live, name)
}

func isSmall(node string) bool { return strings.HasSuffix(node, "-small") }

// loseNode removes a node with its disk.
func (s *storm) loseNode(name string) {
	s.note("  lose node %s", name)
	s.live = slices.DeleteFunc(s.live, func(other string) bool { return other == name })
	s.removeNode(name)
}

// damageZone hands strike the nodes of some zone, in random order.
func (s *storm) damageZone(steps int, strike func(zone string, nodes []string) (repair func())) {
	zone := anyOf(s.rng, stormZones)
	s.damage("zone "+zone, steps, func() func() {
		nodes := observe.Only(s.live, func(name string) bool { return strings.HasPrefix(name, zone) })
		s.rng.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		return strike(zone, nodes)
	})
}

func (s *storm) failProvisioning() {
	s.damageZone(s.aWhile(), func(_ string, nodes []string) func() { return s.CSI.FailNode(s.name(nodes[0])) })
}

// replaceNode loses a node, and later adds an empty one to its zone.
func (s *storm) replaceNode() {
	s.damageZone(s.aWhile(), func(zone string, nodes []string) func() {
		s.loseNode(nodes[0])
		return func() { s.addNode(zone, isSmall(nodes[0])) }
	})
}

// replaceZone leaves a zone without nodes for one step. In a longer gap both replicas could restart, and neither would
// have seen the zone.
func (s *storm) replaceZone() {
	s.awaitRoles()
	s.damageZone(1, func(zone string, nodes []string) func() {
		for _, name := range nodes {
			s.loseNode(name)
		}
		return func() { s.fillZone(zone) }
	})
	s.startGroup()
}

// hideNode deletes a Node object. The machine keeps its disk, and registers again.
func (s *storm) hideNode() {
	s.damageZone(s.aWhile(), func(_ string, nodes []string) func() {
		s.note("  hide node %s", nodes[0])
		name := s.name(nodes[0])
		s.must(s.Client.CoreV1().Nodes().Delete(s.ctx, name, metav1.DeleteOptions{}))
		return func() {
			_, err := s.Client.CoreV1().Nodes().Create(s.ctx, s.nodes[name], metav1.CreateOptions{})
			s.must(err)
		}
	})
}

// taintZone gives all of a zone's nodes a taint of their start or of their end.
func (s *storm) taintZone() {
	key := anyOf(s.rng, []string{
		"ebs.csi.aws.com/agent-not-ready", "node.cilium.io/agent-not-ready",
		"aws-node-termination-handler/rebalance-recommendation", "karpenter.sh/disrupted",
	})
	s.damageZone(s.aWhile(), func(_ string, nodes []string) func() {
		s.note("  taint with %s", key)
		return s.taint(nodes, key)
	})
	s.startGroup()
}

// drainNodes leaves a zone two nodes, which is one too few for a group that is confined to it.
func (s *storm) drainNodes() {
	s.damageZone(s.aWhile(), func(_ string, nodes []string) func() {
		drained := nodes[2:]
		s.note("  drain %v", drained)
		uncordon := s.taint(drained, corev1.TaintNodeUnschedulable)
		for _, name := range drained {
			s.deletePods(metav1.ListOptions{FieldSelector: "spec.nodeName=" + s.name(name)})
		}
		return uncordon
	})
}

// taint also cordons the nodes if the key is that of a cordon.
func (s *storm) taint(nodes []string, key string) (untaint func()) {
	for _, name := range nodes {
		s.updateNode(name, func(n *corev1.Node) {
			n.Spec.Unschedulable = key == corev1.TaintNodeUnschedulable
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		})
	}
	return func() {
		for _, name := range nodes {
			s.updateNode(name, func(n *corev1.Node) { n.Spec = s.nodes[n.Name].Spec })
		}
	}
}
