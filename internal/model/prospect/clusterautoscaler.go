package prospect

import (
	"maps"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/topology"
)

// The names of Cluster Autoscaler's objects. They are in whichever namespace it runs in.
const (
	StatusName = "cluster-autoscaler-status"
	LeaseName  = "cluster-autoscaler"
)

// gkeGroup reads the name of one of GKE's node groups, which is its URL. A node pool has a group in each of its zones. In
// ".../zones/us-east1-b/instanceGroups/gke-prod-db-1a2b3c4d-grp" the pool is gke-prod-db, and the group's nodes have names
// such as gke-prod-db-1a2b3c4d-x7k2.
var gkeGroup = regexp.MustCompile(`/zones/([-a-z0-9]{1,63})/instanceGroups/(.*?)(?:-[0-9a-f]{8})?(?:-grp)?$`)

// gkeNode finds the pool in the name of one of GKE's nodes.
var gkeNode = regexp.MustCompile(`^(.*)-[0-9a-f]{8}-[a-z0-9]{4}$`)

// gkePoolsOf returns the nodes of each pool, by the name that its groups give it.
func gkePoolsOf(fleet *topology.Fleet) map[string]*topology.NodeSet {
	nodes := map[string][]int{}
	for i := range fleet.Existing() {
		if match := gkeNode.FindStringSubmatch(fleet.Node(i).Name); match != nil {
			nodes[match[1]] = append(nodes[match[1]], i)
		}
	}
	pools := map[string]*topology.NodeSet{}
	for pool, numbers := range nodes {
		pools[pool] = topology.SetOf(numbers...)
	}
	return pools
}

const causeClusterAutoscaler = "Cluster Autoscaler adds nodes to this cluster"

// Status is what Cluster Autoscaler's status ConfigMap says.
type Status struct {
	// trusted is false outside kube-system, where a tenant may have written it. It can then cause no wait without a
	// deadline, and cannot overrule another ConfigMap.
	trusted bool
	// atMaximum is true if it lists node groups, and none of them can grow.
	atMaximum bool
	// zones has, by node pool, those of the groups that can grow. It is empty unless each of those names its zone.
	zones map[string][]string
}

// ReadStatus reads the ConfigMap. A text that does not parse, as before version 1.30, says only that the autoscaler runs.
func ReadStatus(object *unstructured.Unstructured) (Status, error) {
	var stored struct {
		NodeGroups []struct {
			Name   string `json:"name"`
			Health struct {
				Target  int  `json:"cloudProviderTarget"`
				MaxSize *int `json:"maxSize"`
				Counts  struct {
					Registered struct {
						Total *int `json:"total"`
					} `json:"registered"`
				} `json:"nodeCounts"`
			} `json:"health"`
		} `json:"nodeGroups"`
	}
	text, _, _ := unstructured.NestedString(object.Object, "data", "status")
	_ = yaml.Unmarshal([]byte(text), &stored)

	zones := map[string][]string{}
	growing, named := 0, 0
	for _, group := range stored.NodeGroups {
		health := group.Health
		isAtMaximum := health.MaxSize != nil && health.Target >= *health.MaxSize
		// The order that takes a group to its maximum may be the very node that a member is waiting for.
		awaitsNode := ptr.Deref(health.Counts.Registered.Total, health.Target) < health.Target
		if isAtMaximum && !awaitsNode {
			continue
		}
		growing++
		if match := gkeGroup.FindStringSubmatch(group.Name); match != nil {
			zone, pool := match[1], match[2]
			zones[pool] = append(zones[pool], zone)
			named++
		}
	}
	status := Status{
		trusted:   object.GetNamespace() == metav1.NamespaceSystem,
		atMaximum: len(stored.NodeGroups) > 0 && growing == 0,
	}
	if status.trusted && named == growing {
		status.zones = zones
	}
	return status, nil
}

func (s *Signs) clusterAutoscalerOffers() []Offer {
	statuses := s.Statuses
	// The autoscaler's own word on its groups says more than its lease and its marks.
	if i := slices.IndexFunc(statuses, func(status Status) bool { return status.trusted }); i >= 0 {
		statuses = statuses[i : i+1]
	}
	if len(statuses) == 0 && (s.LeaseHeld || s.StatusUnknown || s.Marks.ClusterAutoscaler) {
		return []Offer{assumed(causeClusterAutoscaler)}
	}
	for _, status := range statuses {
		if !status.atMaximum {
			return status.offers()
		}
	}
	return nil
}

func (s Status) offers() []Offer {
	if len(s.zones) == 0 {
		return []Offer{assumed(causeClusterAutoscaler)}
	}
	var offers []Offer
	for _, pool := range slices.Sorted(maps.Keys(s.zones)) {
		zones := slices.Sorted(slices.Values(s.zones[pool]))
		offers = append(offers, Offer{Cause: causeClusterAutoscaler, Zones: zones, Firm: true, OnDemand: true, gkePool: pool})
	}
	return offers
}
