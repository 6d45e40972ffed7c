package prospect

import (
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"
)

// The names of Cluster Autoscaler's objects. They are in whichever namespace it runs in.
const (
	StatusName = "cluster-autoscaler-status"
	LeaseName  = "cluster-autoscaler"
)

// gceZone finds the zone in the name of one of GKE's node groups, which is its URL.
var gceZone = regexp.MustCompile(`/zones/([-a-z0-9]{1,63})/instanceGroups/`)

// Status is what Cluster Autoscaler's status ConfigMap says.
type Status struct {
	// trusted is false outside kube-system, where a tenant may have written it. It can then cause no wait without a
	// deadline, and cannot overrule another ConfigMap.
	trusted bool
	// atMaximum is true if it lists node groups, and none of them can grow.
	atMaximum bool
	// zones are those of the groups that can grow. It is empty unless each of those names its zone.
	zones []string
}

// ReadStatus reads the ConfigMap. A text that does not parse, as before version 1.30, says only that the autoscaler runs.
func ReadStatus(object *unstructured.Unstructured) (Status, error) {
	var stored struct {
		NodeGroups []struct {
			Name   string `json:"name"`
			Health struct {
				Target  int  `json:"cloudProviderTarget"`
				MaxSize *int `json:"maxSize"`
			} `json:"health"`
		} `json:"nodeGroups"`
	}
	text, _, _ := unstructured.NestedString(object.Object, "data", "status")
	_ = yaml.Unmarshal([]byte(text), &stored)

	zones := sets.New[string]()
	for _, group := range stored.NodeGroups {
		if group.Health.MaxSize != nil && group.Health.Target >= *group.Health.MaxSize {
			continue
		}
		zone := ""
		if match := gceZone.FindStringSubmatch(group.Name); match != nil {
			zone = match[1]
		}
		zones.Insert(zone)
	}
	status := Status{
		trusted:   object.GetNamespace() == metav1.NamespaceSystem,
		atMaximum: len(stored.NodeGroups) > 0 && zones.Len() == 0,
	}
	if status.trusted && !zones.Has("") {
		status.zones = sets.List(zones)
	}
	return status, nil
}

func (s *Signs) clusterAutoscalerOffers() []Offer {
	const cause = "Cluster Autoscaler adds nodes to this cluster"
	statuses := s.Statuses
	// The autoscaler's own word on its groups says more than its lease and its marks.
	if i := slices.IndexFunc(statuses, func(status Status) bool { return status.trusted }); i >= 0 {
		statuses = statuses[i : i+1]
	}
	if len(statuses) == 0 && (s.LeaseHeld || s.Marks.ClusterAutoscaler) {
		return []Offer{assumed(cause)}
	}
	for _, status := range statuses {
		if !status.atMaximum {
			return []Offer{{Cause: cause, Zones: status.zones, Firm: len(status.zones) > 0, OnDemand: true}}
		}
	}
	return nil
}
