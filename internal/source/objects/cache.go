package objects

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/source/statefulsets"
)

// Cache looks up objects in an informer factory's stores. It is safe for concurrent use.
//
// A method that returns one object returns nil if there is none, which is the only error of a lister.
type Cache struct {
	// Index finds pods, claims and volumes, and derives databases from them.
	*group.Index
	*FleetCache
	// Sets is the index's store of StatefulSets. The caller may have the other kinds watched into it.
	Sets *statefulsets.Store

	sets       appslisters.StatefulSetLister
	nodes      corelisters.NodeLister
	classes    storagelisters.StorageClassLister
	drivers    storagelisters.CSIDriverLister
	csiNodes   storagelisters.CSINodeLister
	capacities storagelisters.CSIStorageCapacityLister
	volumes    corelisters.PersistentVolumeLister
	namespaces corelisters.NamespaceLister
}

// NewCache asks a factory that has not started for its informers, and adds Berth's indexes to them. The caller must pass
// the changes of nodes to NodeChanged.
func NewCache(factory informers.SharedInformerFactory) (*Cache, error) {
	core := factory.Core().V1()
	storage := factory.Storage().V1()
	sets := statefulsets.NewStore(factory.Apps().V1().StatefulSets().Informer().GetIndexer())
	c := &Cache{
		Index: &group.Index{
			Pods:         core.Pods().Informer().GetIndexer(),
			Claims:       core.PersistentVolumeClaims().Informer().GetIndexer(),
			Volumes:      core.PersistentVolumes().Informer().GetIndexer(),
			StatefulSets: sets,
			Drafts:       cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{}),
		},
		FleetCache: NewFleetCache(core.Nodes().Lister()),
		Sets:       sets,
		sets:       appslisters.NewStatefulSetLister(sets),
		nodes:      core.Nodes().Lister(),
		classes:    storage.StorageClasses().Lister(),
		drivers:    storage.CSIDrivers().Lister(),
		csiNodes:   storage.CSINodes().Lister(),
		capacities: storage.CSIStorageCapacities().Lister(),
		volumes:    core.PersistentVolumes().Lister(),
		namespaces: core.Namespaces().Lister(),
	}
	c.CSINodes = func(node string) *storagev1.CSINode { return orNil(c.csiNodes.Get(node)) }
	err := errors.Join(
		c.AddIndexers(),
		c.Pods.AddIndexers(boundPodIndexers()),
		c.Volumes.AddIndexers(cache.Indexers{byZone: indexByZone}))
	if err != nil {
		return nil, fmt.Errorf("indexing informers: %w", err)
	}
	return c, nil
}

func orNil[T any](object *T, _ error) *T { return object }

// Node returns a node, with its current status. The fleet's copy may have an older one.
func (c *Cache) Node(name string) *v1.Node { return orNil(c.nodes.Get(name)) }

// NamespaceLabels returns the labels of a namespace.
func (c *Cache) NamespaceLabels(name string) labels.Set {
	if namespace := orNil(c.namespaces.Get(name)); namespace != nil {
		return namespace.Labels
	}
	return nil
}

// StatefulSet returns a StatefulSet.
func (c *Cache) StatefulSet(namespace, name string) *appsv1.StatefulSet {
	return orNil(c.sets.StatefulSets(namespace).Get(name))
}

// Class returns a StorageClass.
func (c *Cache) Class(name string) *storagev1.StorageClass { return orNil(c.classes.Get(name)) }

// ClassOf returns the StorageClass that a claim names.
func (c *Cache) ClassOf(claim *v1.PersistentVolumeClaim) *storagev1.StorageClass {
	return c.Class(volume.GetPersistentVolumeClaimClass(claim))
}

// DefaultClass returns the class that admission gives to a claim that names none.
func (c *Cache) DefaultClass() *storagev1.StorageClass {
	return orNil(volumeutil.GetDefaultClass(c.classes))
}

// Classes returns all StorageClasses.
func (c *Cache) Classes() []*storagev1.StorageClass {
	classes, _ := c.classes.List(labels.Everything()) // A lister does not fail.
	return classes
}

// Driver returns a CSIDriver.
func (c *Cache) Driver(name string) *storagev1.CSIDriver { return orNil(c.drivers.Get(name)) }

// DriverOn returns how a CSI driver has registered on a node.
func (c *Cache) DriverOn(node, driver string) *storagev1.CSINodeDriver {
	return driverIn(orNil(c.csiNodes.Get(node)), driver)
}

func driverIn(csiNode *storagev1.CSINode, driver string) *storagev1.CSINodeDriver {
	if csiNode == nil {
		return nil
	}
	for i := range csiNode.Spec.Drivers {
		if csiNode.Spec.Drivers[i].Name == driver {
			return &csiNode.Spec.Drivers[i]
		}
	}
	return nil
}
