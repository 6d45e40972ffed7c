package move

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/topology"
)

const (
	// Lately is for how long a node that has been deleted counts towards turmoil. It outlasts the default lostAfter, or the
	// pause would be over when the members became due.
	Lately = 30 * time.Minute

	// Many nodes are at least fewestOfMany, and more than one in shareOfMany.
	fewestOfMany = 3
	shareOfMany  = 5
)

// Turmoil returns why automatic moves must pause, or nil. When many nodes are down or being deleted, or a whole zone is, the
// cause is no single disk. The nodes may well come back, and what is placed meanwhile stays. deleted are those that went lately.
func Turmoil(nodes, deleted []*v1.Node) *Obstacle {
	troubled := 0
	inZone := map[string]int{}
	troubledInZone := map[string]int{}
	for i, node := range slices.Concat(nodes, deleted) {
		zone := node.Labels[v1.LabelTopologyZone]
		inZone[zone]++
		if i >= len(nodes) || node.DeletionTimestamp != nil || !topology.Ready(node) {
			troubled++
			troubledInZone[zone]++
		}
	}
	if troubled >= fewestOfMany && troubled*shareOfMany > len(nodes)+len(deleted) {
		return obstacle(Paused, "many nodes are down or have just been deleted, which pauses automatic moves")
	}
	for _, zone := range slices.Sorted(maps.Keys(troubledInZone)) {
		if zone != "" && inZone[zone] > 1 && troubledInZone[zone] == inZone[zone] {
			return obstacle(Paused, "all nodes of zone %s are down or have just been deleted, which pauses automatic moves", zone)
		}
	}
	return nil
}
