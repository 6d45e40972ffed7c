package prospect

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

const labelNodePool = "karpenter.sh/nodepool"

// Pool is a Karpenter NodePool.
type Pool struct {
	Name  string
	Class ClassRef
	// closed is true if it adds no node for a pod: it has a fixed number, has reached a limit, or is being deleted.
	closed   bool
	template template
}

// ClassRef names the object that has a pool's settings for one cloud.
type ClassRef struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

// nodePool has the fields of karpenter.sh/v1 that are read.
type nodePool struct {
	Spec struct {
		Replicas *int64          `json:"replicas"`
		Limits   v1.ResourceList `json:"limits"`
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				Requirements []v1.NodeSelectorRequirement `json:"requirements"`
				Taints       []v1.Taint                   `json:"taints"`
				NodeClassRef ClassRef                     `json:"nodeClassRef"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Resources v1.ResourceList `json:"resources"`
	} `json:"status"`
}

// ReadPool reads a NodePool.
func ReadPool(object *unstructured.Unstructured) (Pool, error) {
	var stored nodePool
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored); err != nil {
		return Pool{}, err
	}
	node := stored.Spec.Template
	fixed := map[string]string{labelNodePool: object.GetName()}
	maps.Copy(fixed, node.Metadata.Labels)
	return Pool{
		Name:     object.GetName(),
		Class:    node.Spec.NodeClassRef,
		closed:   stored.Spec.Replicas != nil || stored.atLimit() || object.GetDeletionTimestamp() != nil,
		template: template{requirements: slices.Concat(node.Spec.Requirements, requiring(fixed)), taints: node.Spec.Taints},
	}, nil
}

// ofEveryNode are the resources that any new node adds to a pool.
var ofEveryNode = []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, v1.ResourcePods, v1.ResourceEphemeralStorage, "nodes"}

// atLimit reports whether Karpenter buys nothing more. A pool that has merely used up its GPUs still gets nodes without any.
func (p *nodePool) atLimit() bool {
	for name, limit := range p.Spec.Limits {
		left := limit.Cmp(p.Status.Resources[name])
		if left < 0 || (left == 0 && slices.Contains(ofEveryNode, name)) {
			return true
		}
	}
	return false
}

// ReadSubnets returns the zones in the status of an AWS node class, in order.
func ReadSubnets(object *unstructured.Unstructured) ([]string, error) {
	var stored struct {
		Status struct {
			Subnets []struct {
				Zone string `json:"zone"`
			} `json:"subnets"`
		} `json:"status"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored)
	zones := sets.New[string]()
	for _, subnet := range stored.Status.Subnets {
		zones.Insert(subnet.Zone)
	}
	return sets.List(zones.Delete("")), err
}

func (s *Signs) karpenterOffers() []Offer {
	var offers []Offer
	known := sets.New[string]()
	for i := range s.Pools {
		pool := &s.Pools[i]
		known.Insert(pool.Name)
		if !pool.closed {
			offers = append(offers, pool.offer(s.Subnets[pool.Class]))
		}
	}
	// A mark counts only where no pool accounts for it.
	if len(s.Pools) > 0 {
		known.Insert("")
	}
	if s.PoolsUnknown || !known.HasAll(s.Marks.Pools...) {
		offers = append(offers, assumed("Karpenter adds nodes to this cluster"))
	}
	return offers
}

// offer names the zones that the pool's requirements list or, where it has subnets, those. The template narrows them.
func (p *Pool) offer(subnets []string) Offer {
	zones := subnets
	if len(zones) == 0 {
		zones = p.template.listedZones()
	}
	return Offer{
		Cause:    "Karpenter's NodePool " + p.Name + " can add one",
		Zones:    zones,
		Firm:     len(zones) > 0,
		OnDemand: true,
		template: &p.template,
	}
}
