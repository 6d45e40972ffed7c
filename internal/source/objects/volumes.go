package objects

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"

	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/supply"
)

// byZone files the bound volumes that are confined to one zone.
const byZone = "berth.dev/zone"

func indexByZone(obj any) ([]string, error) {
	pv := obj.(*v1.PersistentVolume)
	zone := prospect.ZoneOf(pv)
	if zone == "" || pv.Status.Phase != v1.VolumeBound || pv.Spec.ClaimRef == nil {
		return nil, nil
	}
	return []string{zone}, nil
}

// ZonesWithVolumes returns, in order, the zones that have a bound volume.
func (c *Cache) ZonesWithVolumes() []string {
	return slices.Sorted(slices.Values(c.Volumes.ListIndexFuncValues(byZone)))
}

// VolumesIn returns the bound volumes of a zone.
func (c *Cache) VolumesIn(zone string) []*v1.PersistentVolume {
	found, _ := c.Volumes.ByIndex(byZone, zone) // The index exists.
	volumes := make([]*v1.PersistentVolume, len(found))
	for i, obj := range found {
		volumes[i] = obj.(*v1.PersistentVolume)
	}
	return volumes
}

// IsMounted reports whether a pod, on a node or not, mounts a bound volume.
func (c *Cache) IsMounted(pv *v1.PersistentVolume) bool {
	claim := c.Claim(pv.Spec.ClaimRef.Namespace, pv.Spec.ClaimRef.Name)
	return claim != nil && len(c.Mounting(claim)) > 0
}

// Traces returns where the storage classes have left signs of themselves.
func (c *Cache) Traces() supply.Traces {
	return TracesIn(c.csiNodes, c.drivers, c.capacities, c.volumes)
}

// TracesIn is [Cache.Traces] for the listers of any informers.
func TracesIn(
	csiNodes storagelisters.CSINodeLister, drivers storagelisters.CSIDriverLister,
	capacities storagelisters.CSIStorageCapacityLister, volumes corelisters.PersistentVolumeLister,
) supply.Traces {
	return supply.Traces{
		Registered: func(node, driver string) bool { return driverIn(orNil(csiNodes.Get(node)), driver) != nil },
		Driver:     func(name string) *storagev1.CSIDriver { return orNil(drivers.Get(name)) },
		Capacities: func() []*storagev1.CSIStorageCapacity { return orNone(capacities.List(labels.Everything())) },
		Volumes:    func() []*v1.PersistentVolume { return orNone(volumes.List(labels.Everything())) },
	}
}

func orNone[T any](objects []T, _ error) []T { return objects }
