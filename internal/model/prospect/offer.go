package prospect

import (
	"slices"
	"time"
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
	// TakesRequests is true while Berth's controller passes requests for nodes on to an autoscaler.
	TakesRequests bool
	// Declared is the autoscaler that a user has named to that controller, if any.
	Declared Autoscaler
}

// Offers returns what the autoscalers can add. With no sign of one, or with each at its limits, that is nothing.
func (s *Signs) Offers() []Offer {
	return slices.Concat(s.karpenterOffers(), s.clusterAutoscalerOffers(), s.declaredOffers())
}

// assumed is the offer of an autoscaler of which nothing more is known.
func assumed(cause string) Offer { return Offer{Cause: cause, OnDemand: true} }
