package ledger

import (
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/internal/model/drivers"
	"berth.dev/berth/internal/model/topology"
)

// NodeLocal reports whether the volumes of a class tie their pods to single nodes. nodes are some that could have one.
func (l *Ledger) NodeLocal(class *storagev1.StorageClass, fleet *topology.Fleet, nodes *topology.NodeSet) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.placeOf(class, fleet, nodes) == drivers.Node
}

// placeOf returns where the volumes of a class live. If neither its driver nor its annotations are known to say, it goes by
// the volumes and the pools that the class has, and failing those by how its driver has registered on some of the nodes.
func (l *Ledger) placeOf(class *storagev1.StorageClass, fleet *topology.Fleet, nodes *topology.NodeSet) drivers.Place {
	if place := l.readingOf(class).Volumes; place != drivers.Unknown {
		return place
	}
	c := l.classes[class.Name]
	hasLocalPools := c != nil && c.pools.AnyKey(fleet.NamesNode)
	hasLocalVolumes := l.stocks.AnyKey(class.Name, fleet.NamesNode) || (c != nil && c.premade.AnyKey(fleet.NamesNode))
	hasUnconfinedVolumes := l.stocks.AnyMayFollow(class.Name)
	switch {
	case hasLocalVolumes:
		return drivers.Node // The next may be local too, whatever else the class has.
	case hasUnconfinedVolumes && hasLocalPools:
		return drivers.Follows
	case hasUnconfinedVolumes:
		return drivers.Network
	case hasLocalPools || l.registersByNode(class.Provisioner, fleet, nodes):
		return drivers.Node
	default:
		return drivers.Unknown
	}
}

// registersByNode reports whether a driver has only topology keys that name a node, on one of the first few of some nodes.
func (l *Ledger) registersByNode(name string, fleet *topology.Fleet, nodes *topology.NodeSet) bool {
	const enoughNodes = 16
	asked := 0
	for node := range nodes.All() {
		driver := l.lookup.DriverOn(fleet.Node(node).Name, name)
		if driver != nil {
			// A driver with a zone key and a node key may serve both kinds of class. Its pools would have told.
			isWider := func(key string) bool { return !fleet.NamesNode(key) }
			return len(driver.TopologyKeys) > 0 && !slices.ContainsFunc(driver.TopologyKeys, isWider)
		}
		asked++
		if asked == enoughNodes {
			break
		}
	}
	return false
}

// HasLocalPools reports whether a class has pools that belong to single nodes.
func (l *Ledger) HasLocalPools(name string, fleet *topology.Fleet) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	c := l.classes[name]
	return c != nil && c.pools.AnyKey(fleet.NamesNode)
}
