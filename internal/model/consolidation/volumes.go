package consolidation

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/topology"
)

// Holders returns the names of the nodes whose own disks have a volume. Those are the ones that its node affinity names one
// by one. A volume of a zone has none, even while that zone has a single node.
func Holders(pv *v1.PersistentVolume, fleet *topology.Fleet) []string {
	var names []string
	for _, r := range ListsOf(pv) {
		if !fleet.NamesNode(r.Key) {
			continue
		}
		for _, value := range r.Values {
			if node, exists := fleet.Named(r.Key, value); exists {
				names = append(names, fleet.Node(node).Name)
			}
		}
	}
	if affinity := topology.RequiredAffinity(pv); len(names) == 0 && IsDirectory(pv) && affinity != nil {
		if nodes := fleet.Matching(affinity); nodes.Len() == 1 {
			names = append(names, fleet.Node(nodes.First()).Name)
		}
	}
	return names
}

// IsDirectory reports whether a volume is on a node's own disk, by whichever label it finds that node.
func IsDirectory(pv *v1.PersistentVolume) bool {
	return pv.Spec.Local != nil || pv.Spec.HostPath != nil
}

// ListsOf returns the requirements of a volume's node affinity that list values.
func ListsOf(pv *v1.PersistentVolume) []v1.NodeSelectorRequirement {
	affinity := topology.RequiredAffinity(pv)
	if affinity == nil {
		return nil
	}
	var lists []v1.NodeSelectorRequirement
	for _, term := range affinity.NodeSelectorTerms {
		lists = slices.Concat(lists, term.MatchExpressions, term.MatchFields)
	}
	return slices.DeleteFunc(lists, func(r v1.NodeSelectorRequirement) bool { return r.Operator != v1.NodeSelectorOpIn })
}
