package prospect

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/topology"
)

// Autoscaler is a kind of autoscaler, by the name that the controller's flag has for it.
type Autoscaler string

// The autoscalers that Berth knows.
const (
	Karpenter         Autoscaler = "Karpenter"
	ClusterAutoscaler Autoscaler = "ClusterAutoscaler"
)

// Title returns the name for people.
func (a Autoscaler) Title() string {
	if a == ClusterAutoscaler {
		return "Cluster Autoscaler"
	}
	return string(a)
}

// Present returns the autoscalers of which there is any sign. One that is at its limits counts, since it still removes nodes.
func (s *Signs) Present() []Autoscaler {
	var present []Autoscaler
	if len(s.Pools) > 0 || s.PoolsUnknown || len(s.Marks.Pools) > 0 {
		present = append(present, Karpenter)
	}
	if len(s.Statuses) > 0 || s.LeaseHeld || s.StatusUnknown || s.Marks.ClusterAutoscaler {
		present = append(present, ClusterAutoscaler)
	}
	return present
}

// declaredOffers returns the offer of an autoscaler that a user has named, and that shows no sign.
func (s *Signs) declaredOffers() []Offer {
	if s.Declared == "" || slices.Contains(s.Present(), s.Declared) {
		return nil
	}
	return []Offer{assumed(s.Declared.Title() + " adds nodes to this cluster")}
}

// Serving returns the autoscaler to ask for a pod's node, or "". In a cluster that has both, that is Karpenter if one of its
// pools can make such a node.
func (s *Signs) Serving(pod *v1.Pod) Autoscaler {
	present := s.Present()
	if len(present) == 0 {
		return ""
	}
	poolsSayNo := len(s.Pools) > 0 && !slices.ContainsFunc(s.Pools, func(pool Pool) bool { return pool.serves(pod, s.Subnets[pool.Class]) })
	if poolsSayNo {
		return present[len(present)-1]
	}
	return present[0]
}

func (p *Pool) serves(pod *v1.Pod, subnets []string) bool {
	isKeptOut := len(topology.Untolerated(pod, p.template.taints)) > 0
	if p.IsFixed || isKeptOut {
		return false
	}
	wishes := wishesOf(pod, nil)
	zones := p.offer(subnets).Zones
	if len(zones) == 0 {
		zones = append(wishes.zones().UnsortedList(), unnamed)
	}
	return slices.ContainsFunc(zones, func(zone string) bool { return p.template.meets(wishes, zone) })
}
