package objects

import (
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/internal/model/topology"
)

// MigrationChanged takes a CSINode's old and new version, either of which may be nil, and reports whether the fleet is
// outdated by it. The fleet remembers which nodes reach an in-tree volume, and that depends on the plugins they have migrated.
func (c *FleetCache) MigrationChanged(before, after *storagev1.CSINode) bool {
	if slices.Equal(topology.MigratedPlugins(before), topology.MigratedPlugins(after)) {
		return false
	}
	c.outdated.Store(true)
	return true
}
