package volumes

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	storageinformers "k8s.io/client-go/informers/storage/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	configv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// For each node and claim, upstream's binder scans every capacity object and every volume of the class. This file turns
// both scans off. Neither way is a supported one, so contract_test.go says what broke if a release closes it.

// byClass is the private name of the index in which the binder looks for pre-made volumes. It keeps one that exists.
const byClass = "storageclass"

// newStock returns VolumeBinding without its two scans.
func newStock(ctx context.Context, args *berthconfig.BerthVolumesArgs, handle fwk.Handle) (*volumebinding.VolumeBinding, error) {
	internal := &schedulerconfig.VolumeBindingArgs{}
	err := configv1.Convert_v1_VolumeBindingArgs_To_config_VolumeBindingArgs(&args.VolumeBindingArgs, internal, nil)
	if err != nil {
		return nil, err
	}

	core := handle.SharedInformerFactory().Core().V1()
	storage := handle.SharedInformerFactory().Storage().V1()
	volumes := core.PersistentVolumes().Informer()
	// Another profile may have added it.
	if volumes.GetIndexer().GetIndexers()[byClass] == nil {
		if err := volumes.AddIndexers(cache.Indexers{byClass: classIfBindable}); err != nil {
			return nil, err
		}
	}

	features := feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate)
	generic, err := volumebinding.New(ctx, internal, handle, features)
	if err != nil {
		return nil, err
	}
	stock := generic.(*volumebinding.VolumeBinding)
	noCapacityCheck := volumebinding.CapacityCheck{
		CSIDriverInformer:          noDrivers{},
		CSIStorageCapacityInformer: storage.CSIStorageCapacities(),
	}
	stock.Binder, err = volumebinding.NewVolumeBinder(klog.FromContext(ctx), handle.ClientSet(), features,
		core.Pods(), core.Nodes(), storage.CSINodes(), core.PersistentVolumeClaims(), core.PersistentVolumes(),
		storage.StorageClasses(), noCapacityCheck, time.Duration(internal.BindTimeoutSeconds)*time.Second)
	return stock, err
}

// classIfBindable leaves out the volumes that a driver made for a claim. The binder never matches those: their claim
// has a selected node until it is bound.
func classIfBindable(obj any) ([]string, error) {
	pv := obj.(*v1.PersistentVolume)
	provisioned := pv.Spec.CSI != nil && pv.Annotations[volume.AnnDynamicallyProvisioned] != ""
	claimed := pv.Spec.ClaimRef != nil && pv.Spec.ClaimRef.UID != ""
	if provisioned && claimed {
		return nil, nil
	}
	return []string{volume.GetPersistentVolumeClass(pv)}, nil
}

// noDrivers lists no CSIDriver, for which the binder skips its capacity check. The binder calls only its Lister.
type noDrivers struct {
	storageinformers.CSIDriverInformer
}

func (noDrivers) Lister() storagelisters.CSIDriverLister {
	return storagelisters.NewCSIDriverLister(cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil))
}
