package check

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/consolidation"
	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// expiry warns of a NodePool that removes nodes with local disks at a set age. No mark on a node prevents that.
func (c *checker) expiry(pool *prospect.Pool) {
	if pool.ExpireAfter == "" {
		return
	}
	const fix = "set spec.template.spec.expireAfter: Never there"
	withDisks := c.nodesWithLocalDisks()
	own := slices.DeleteFunc(slices.Clone(c.Nodes), func(node *v1.Node) bool { return prospect.PoolOf(node) != pool.Name })
	exposed := slices.DeleteFunc(slices.Clone(own), func(node *v1.Node) bool { return !withDisks.Has(node.Name) })
	isLocal := func(class *storagev1.StorageClass) bool { return drivers.Read(class).Volumes == drivers.Node }
	hasLocalStorage := withDisks.Len() > 0 || slices.ContainsFunc(c.Classes, isLocal)
	switch {
	case len(exposed) > 0:
		c.report(Warning, "NodePool %s removes its nodes after %s, and with them the local volumes of %s; %s, "+
			"and replace those nodes one at a time, since they keep their expiry",
			pool.Name, pool.ExpireAfter, text.Count(len(exposed), "node"), fix)
	case len(own) == 0 && hasLocalStorage:
		c.report(Warning, "NodePool %s removes its nodes after %s, and with them any local volumes; if its nodes will have local disks, %s",
			pool.Name, pool.ExpireAfter, fix)
	}
}

// nodesWithLocalDisks returns the names of those that have a local volume, or have published room for one.
func (c *checker) nodesWithLocalDisks() sets.Set[string] {
	fleet := topology.NewFleet(c.Nodes)
	names := sets.New[string]()
	for _, pv := range c.Volumes {
		names.Insert(consolidation.Holders(pv, fleet)...)
	}
	for _, capacity := range c.Capacities {
		if capacity.NodeTopology == nil {
			continue
		}
		for key, value := range capacity.NodeTopology.MatchLabels {
			if node, exists := fleet.Named(key, value); exists && fleet.NamesNode(key) {
				names.Insert(fleet.Node(node).Name)
			}
		}
	}
	return names
}

// zonesOfPool warns of a NodePool whose pods cannot get the zones that a policy needs, from it or from anywhere else.
func (c *checker) zonesOfPool(signs *prospect.Signs, pool *prospect.Pool) {
	zones, areKnown := c.zonesWithinReach(signs, pool)
	needed, source := c.zonesNeeded()
	if pool.IsFixed || !areKnown || zones.Len() >= needed {
		return
	}
	c.report(Warning, "NodePool %s and the nodes that its pods could also use span %s (%s), and %s says to survive the loss of one, "+
		"which takes %d; add zones to the pool's requirements and to its subnets",
		pool.Name, text.Count(zones.Len(), "zone"), cmp.Or(text.List(sets.List(zones), "and"), "none"), source, needed)
}

// zonesWithinReach returns the zones of the pools and the nodes that need no more tolerations than a pool does. It reports
// false if one of those pools does not name its zones.
func (c *checker) zonesWithinReach(signs *prospect.Signs, pool *prospect.Pool) (zones sets.Set[string], areKnown bool) {
	pod := &v1.Pod{}
	for _, taint := range pool.Taints() {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, v1.Toleration{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	fleet := topology.NewFleet(c.Nodes)
	zones = sets.New[string]()
	for i := range signs.Pools {
		other := &signs.Pools[i]
		if !fleet.ToleratesLasting(pod, &v1.Node{Spec: v1.NodeSpec{Taints: other.Taints()}}) {
			continue
		}
		named, areNamed := signs.Zones(other)
		if !areNamed {
			return nil, false
		}
		zones.Insert(named...)
	}
	for _, node := range c.Nodes {
		if fleet.ToleratesLasting(pod, node) {
			zones.Insert(node.Labels[v1.LabelTopologyZone])
		}
	}
	return zones.Delete(""), true
}

// zonesNeeded returns the most zones that any policy needs, and names that policy. It returns 0 if none must survive a zone.
func (c *checker) zonesNeeded() (most int, source string) {
	consider := func(placement berth.Placement, name string) {
		needed := 3 // No majority outlives the loss of one zone in two.
		if placement.Quorum == berth.QuorumAnyCopy || placement.Quorum == berth.QuorumSharded {
			needed = 2
		}
		if placement.Survive == v1.LabelTopologyZone && placement.Enforcement != berth.EnforcementPreferred && needed > most {
			most = needed
			source = name
		}
	}
	consider(c.DefaultPolicy, "defaultPolicy")
	for _, stored := range c.Policies {
		if policy.Compile(stored).Err == nil {
			consider(stored.Spec.Placement, "PlacementPolicy "+stored.Namespace+"/"+stored.Name)
		}
	}
	return most, source
}
