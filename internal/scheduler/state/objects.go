package state

import (
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"

	"berth.dev/berth/internal/model/topology"
)

// Objects looks up objects by name. Each method returns nil for one that does not exist, which is the
// only error of a lister.
type Objects struct {
	nodeLister    corelisters.NodeLister
	volumeLister  corelisters.PersistentVolumeLister
	claimLister   corelisters.PersistentVolumeClaimLister
	classLister   storagelisters.StorageClassLister
	driverLister  storagelisters.CSIDriverLister
	csiNodeLister storagelisters.CSINodeLister
}

func newObjects(factory informers.SharedInformerFactory) Objects {
	return Objects{
		nodeLister:    factory.Core().V1().Nodes().Lister(),
		volumeLister:  factory.Core().V1().PersistentVolumes().Lister(),
		claimLister:   factory.Core().V1().PersistentVolumeClaims().Lister(),
		classLister:   factory.Storage().V1().StorageClasses().Lister(),
		driverLister:  factory.Storage().V1().CSIDrivers().Lister(),
		csiNodeLister: factory.Storage().V1().CSINodes().Lister(),
	}
}

func found[T any](object *T, _ error) *T { return object }

// Node returns a node.
func (o Objects) Node(name string) *v1.Node { return found(o.nodeLister.Get(name)) }

// Volume returns a PersistentVolume.
func (o Objects) Volume(name string) *v1.PersistentVolume { return found(o.volumeLister.Get(name)) }

// Claim returns a PersistentVolumeClaim.
func (o Objects) Claim(namespace, name string) *v1.PersistentVolumeClaim {
	return found(o.claimLister.PersistentVolumeClaims(namespace).Get(name))
}

// Class returns a StorageClass.
func (o Objects) Class(name string) *storagev1.StorageClass { return found(o.classLister.Get(name)) }

// DefaultClass returns the class that admission gives to a claim that names none.
func (o Objects) DefaultClass() *storagev1.StorageClass {
	return found(volumeutil.GetDefaultClass(o.classLister))
}

// Driver returns a CSIDriver.
func (o Objects) Driver(name string) *storagev1.CSIDriver { return found(o.driverLister.Get(name)) }

// NodeLocal reports whether the volumes of a class belong to single nodes, judging by its pools, its pre-made volumes,
// or how its driver describes some of the given nodes.
func (c *Cluster) NodeLocal(class *storagev1.StorageClass, fleet *topology.Fleet, nodes *topology.NodeSet) bool {
	if class.Provisioner == "kubernetes.io/no-provisioner" || c.Ledger.NodeLocal(class.Name, fleet) {
		return true
	}
	const enoughNodes = 16
	asked := 0
	for node := range nodes.All() {
		if csiNode := found(c.csiNodeLister.Get(fleet.Node(node).Name)); csiNode != nil {
			for _, driver := range csiNode.Spec.Drivers {
				if driver.Name == class.Provisioner {
					// A driver with a zone key and a node key may serve both kinds of class. Its pools have told.
					return len(driver.TopologyKeys) > 0 &&
						!slices.ContainsFunc(driver.TopologyKeys, func(key string) bool { return !fleet.NamesNode(key) })
				}
			}
		}
		if asked++; asked == enoughNodes {
			break
		}
	}
	return false
}

const (
	podsByNode     = "berth.dev/node"
	podsByPriority = "berth.dev/priority"
)

func podIndexers() cache.Indexers {
	bound := func(value func(*v1.Pod) string) cache.IndexFunc {
		return func(obj any) ([]string, error) {
			if pod := obj.(*v1.Pod); pod.Spec.NodeName != "" {
				return []string{value(pod)}, nil
			}
			return nil, nil
		}
	}
	return cache.Indexers{
		podsByNode:     bound(func(pod *v1.Pod) string { return pod.Spec.NodeName }),
		podsByPriority: bound(func(pod *v1.Pod) string { return strconv.Itoa(int(corev1helpers.PodPriority(pod))) }),
	}
}
