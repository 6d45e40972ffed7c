package prospect

import (
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
)

// Patience is how long a member waits for a node that is only assumed, and how long a deleted node is remembered. A cloud
// takes a few minutes to replace a machine.
const Patience = 10 * time.Minute

// Offer is one reason to expect nodes.
type Offer struct {
	// Cause completes "because ...". Any tenant may read it, so it names nothing of a namespace.
	Cause string
	// Zones are where the nodes can be. With none, that is not known.
	Zones []string
	// Firm is true if a member waits for those zones without a deadline.
	Firm bool
	// OnDemand is true if any number of nodes can come. Otherwise it is one for each zone.
	OnDemand bool
	// template says what the nodes will be like. Without one, they are like those that the pod can use today.
	template *template
	audience *audience
	// gkePool, if set, is the node pool that would grow. Its nodes will be like those that it has.
	gkePool string
	// starting, if set, is a node that exists, with the labels that it has yet to get.
	starting *startingNode
}

// Signs are what a cluster shows of its autoscalers.
type Signs struct {
	Pools []Pool
	// PoolsUnknown is true if Karpenter's API is served, and fails.
	PoolsUnknown bool
	// Subnets has the zones of each node class that has been read.
	Subnets  map[ClassRef][]string
	Statuses []Status
	// LeaseHeld is true if Cluster Autoscaler has renewed its lease lately.
	LeaseHeld bool
	// StatusUnknown is true if the API server fails to list that lease, or the status.
	StatusUnknown bool
	Marks         Marks
}

// Offers returns what the autoscalers can add. With no sign of one, or with each at its limits, that is nothing.
func (s *Signs) Offers() []Offer {
	return slices.Concat(s.karpenterOffers(), s.clusterAutoscalerOffers())
}

// assumed is the offer of an autoscaler of which nothing more is known.
func assumed(cause string) Offer { return Offer{Cause: cause, OnDemand: true} }

// Marks are what autoscalers have left on nodes.
type Marks struct {
	// Pools are the Karpenter NodePools that nodes name, in order. An empty name is for a node with another of its marks.
	Pools             []string
	ClusterAutoscaler bool
}

// Add adds the marks of one node.
func (m *Marks) Add(node *v1.Node) {
	if hasKey(node, "karpenter.sh/") {
		pool := node.Labels[labelNodePool]
		if at, known := slices.BinarySearch(m.Pools, pool); !known {
			m.Pools = slices.Insert(m.Pools, at, pool)
		}
	}
	if hasKey(node, "cluster-autoscaler.kubernetes.io/", "OfClusterAutoscaler", "ByClusterAutoscaler") {
		m.ClusterAutoscaler = true
	}
}

// MarksDiffer reports whether two versions of a node bear different marks.
func MarksDiffer(before, after *v1.Node) bool {
	var old, current Marks
	old.Add(before)
	current.Add(after)
	return old.ClusterAutoscaler != current.ClusterAutoscaler || !slices.Equal(old.Pools, current.Pools)
}

// hasKey reports whether the key of one of a node's labels, annotations or taints contains one of the parts.
func hasKey(node *v1.Node, parts ...string) bool {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(node.Labels)), maps.Keys(node.Annotations))
	for _, taint := range node.Spec.Taints {
		keys = append(keys, taint.Key)
	}
	return slices.ContainsFunc(keys, func(key string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(key, part) })
	})
}
