package prospect

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

const labelNodePool = "karpenter.sh/nodepool"

// defaultExpiry is the expireAfter that Karpenter's API gives to a pool that sets none.
const defaultExpiry = "720h"

// Pool is a Karpenter NodePool.
type Pool struct {
	Name  string
	Class ClassRef
	// IsFixed is true if it never adds a node for a pod: it has a fixed number, or is being deleted.
	IsFixed bool
	// ExpireAfter is the age at which its nodes are removed, as written. It is empty if they never are.
	ExpireAfter string

	atLimit bool
	// ordered counts its nodes, those that have yet to join the cluster among them.
	ordered  int
	template template
}

// PoolOf returns the name of a node's NodePool, or "".
func PoolOf(node *v1.Node) string { return node.Labels[labelNodePool] }

// Taints returns those that the pool gives to its nodes.
func (p *Pool) Taints() []v1.Taint { return p.template.taints }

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
				ExpireAfter  string                       `json:"expireAfter"`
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
	pool := Pool{
		Name:     object.GetName(),
		Class:    node.Spec.NodeClassRef,
		IsFixed:  stored.Spec.Replicas != nil || object.GetDeletionTimestamp() != nil,
		atLimit:  stored.atLimit(),
		ordered:  int(stored.Status.Resources.Name(resourceNodes, resource.DecimalSI).Value()),
		template: template{requirements: slices.Concat(node.Spec.Requirements, requiring(fixed)), taints: node.Spec.Taints},
	}
	if node.Spec.ExpireAfter != "Never" {
		pool.ExpireAfter = cmp.Or(node.Spec.ExpireAfter, defaultExpiry)
	}
	return pool, nil
}

const resourceNodes v1.ResourceName = "nodes"

// ofEveryNode are the resources that any new node adds to a pool.
var ofEveryNode = []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, v1.ResourcePods, v1.ResourceEphemeralStorage, resourceNodes}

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
		// The order that takes a pool to its limit may be the very node that a member is waiting for.
		awaitsNode := pool.ordered > s.Marks.Pools[pool.Name]
		if !pool.IsFixed && (!pool.atLimit || awaitsNode) {
			offers = append(offers, pool.offer(s.Subnets[pool.Class]))
		}
	}
	// A mark counts only where no pool accounts for it.
	if len(s.Pools) > 0 {
		known.Insert("")
	}
	if s.PoolsUnknown || !known.IsSuperset(sets.KeySet(s.Marks.Pools)) {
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

// Zones returns those in which a pool can make nodes. It reports false if nothing names them.
func (s *Signs) Zones(pool *Pool) (zones []string, areNamed bool) {
	named := pool.offer(s.Subnets[pool.Class]).Zones
	zones = slices.DeleteFunc(slices.Clone(named), func(zone string) bool { return !pool.template.meets(nil, zone) })
	return zones, len(named) > 0
}
