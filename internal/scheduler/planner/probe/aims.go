package probe

import (
	"berth.dev/berth/internal/model/topology"
)

// aims are what the order of the nodes depends on for one query, beyond the probe's needs.
//
// Members are spread over the nodes, unless the profile or the disks ask for them to be packed. Packing chooses the node, but
// leaves the zone to the fleet's balance.
type aims struct {
	// firsts is the crowding by first members. It is nil for any other member.
	firsts topology.Crowding
	// packers is empty while the member's classes are roomy.
	packers []packer
	// zones has a key for each domain of zoneLevel, by ID, and lower is better. It is nil unless members are packed.
	zones     map[int]uint64
	zoneLevel int
}

func (b *Probe) aimsOf(q Query) *aims {
	a := &aims{}
	if q.First {
		a.firsts = b.prober.firsts(q.Tree)
	}
	nodes := q.Ranking.Nodes()
	if b.needs.consolidation == nil {
		a.packers = b.packers(nodes)
	}
	if b.needs.consolidation == nil && len(a.packers) == 0 {
		return a
	}

	zones := widestDomains(q.Tree, nodes)
	switch {
	case len(zones) == 0 || zones[0].IsLeaf():
	case q.First:
		a.zoneLevel = zones[0].Level
		a.zones = map[int]uint64{}
		for _, zone := range zones {
			a.zones[zone.ID] = a.firsts[zone.ID]
		}
	case q.Members > len(zones):
		a.zoneLevel = zones[0].Level
		a.zones = fullestLast(a.packers, q.Tree, a.zoneLevel, nodes)
	}
	return a
}

// widestDomains returns the domains of the widest level that divides some nodes, which is usually their zones.
func widestDomains(tree *topology.Tree, nodes *topology.NodeSet) []*topology.Domain {
	if nodes.Len() == 0 {
		return nil
	}
	common := tree.Leaf(nodes.First())
	for node := range nodes.All() {
		for !common.Contains(tree.Leaf(node)) {
			common = common.Parent
		}
	}
	return common.Children
}
