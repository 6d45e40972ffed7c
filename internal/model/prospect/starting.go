package prospect

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"berth.dev/berth/internal/model/supply"
	"berth.dev/berth/internal/model/topology"
)

// A node gets its labels one by one: its zone from the cloud's controller, and then a storage driver's own name for that zone
// when the driver registers. Until then it seems to be in no zone, or outside a class's allowedTopologies. So for
// [supply.Grace], the node that it will be is expected.

// Starting are the nodes of a fleet that lack such a label.
type Starting []*startingNode

type startingNode struct {
	now *v1.Node
	// labelled is the node with the drivers' labels. It is nil if its zone is not known yet.
	labelled *v1.Node
}

// StartingIn costs a pass over all nodes.
func StartingIn(fleet *topology.Fleet) Starting {
	keys := zoneKeysIn(fleet)
	if len(keys) == 0 {
		return nil
	}
	var starting Starting
	for i := range fleet.Existing() {
		node := fleet.Node(i)
		lacks := func(key string) bool { return node.Labels[key] == "" }
		switch {
		case zoneOfNode(node) != "" && slices.ContainsFunc(keys, lacks):
			starting = append(starting, &startingNode{now: node, labelled: withZoneKeys(node, keys)})
		case zoneOfNode(node) == "" && awaitsCloud(node):
			starting = append(starting, &startingNode{now: node})
		}
	}
	return starting
}

// zoneKeysIn returns the labels by which some node gives its zone.
func zoneKeysIn(fleet *topology.Fleet) []string {
	keys := sets.New[string]()
	for i := range fleet.Existing() {
		node := fleet.Node(i)
		for key, value := range node.Labels {
			if value != "" && value == zoneOfNode(node) && IsZoneKey(key) {
				keys.Insert(key)
			}
		}
	}
	return keys.UnsortedList()
}

func withZoneKeys(node *v1.Node, keys []string) *v1.Node {
	labelled := *node
	labelled.Labels = map[string]string{}
	for _, key := range keys {
		labelled.Labels[key] = zoneOfNode(node)
	}
	maps.Copy(labelled.Labels, node.Labels)
	return &labelled
}

func awaitsCloud(node *v1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.Key == cloudproviderapi.TaintExternalCloudProvider })
}

// Offers returns one for each node.
func (s Starting) Offers() []Offer {
	var offers []Offer
	for _, node := range s {
		offer := Offer{Cause: "a node has just joined, and has yet to get its labels", starting: node}
		if node.labelled != nil {
			offer.Zones = []string{zoneOfNode(node.now)}
		}
		offers = append(offers, offer)
	}
	return offers
}

// Young drops the nodes that have had their time.
func (s Starting) Young(now time.Time) Starting {
	return slices.DeleteFunc(s, func(node *startingNode) bool { return now.Sub(node.now.CreationTimestamp.Time) >= supply.Grace })
}

// willServe reports whether the missing labels may be all that keeps a pod from the node.
func (n *startingNode) willServe(admits func(*v1.Node) bool) bool {
	return n.labelled == nil || (admits(n.labelled) && !admits(n.now))
}
