// Package volumes is the BerthVolumes plugin. It is the stock VolumeBinding with Berth's storage rule in place of its
// capacity check: all of a pod's new claims are summed, and what is in flight is subtracted.
package volumes

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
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

	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state"
	_ "berth.dev/berth/pkg/apis/config/scheme" // Registers the arguments.
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Name is the plugin's name in a profile. It replaces VolumeBinding, which must be disabled.
const Name = berthconfig.BerthVolumes

type plugin struct {
	stock   *volumebinding.VolumeBinding
	cluster *state.Cluster
}

var (
	_ fwk.PreFilterPlugin   = (*plugin)(nil)
	_ fwk.FilterPlugin      = (*plugin)(nil)
	_ fwk.PostFilterPlugin  = (*plugin)(nil)
	_ fwk.PreScorePlugin    = (*plugin)(nil)
	_ fwk.ScorePlugin       = (*plugin)(nil)
	_ fwk.ReservePlugin     = (*plugin)(nil)
	_ fwk.PreBindPlugin     = (*plugin)(nil)
	_ fwk.PostBindPlugin    = (*plugin)(nil)
	_ fwk.EnqueueExtensions = (*plugin)(nil)
	_ fwk.SignPlugin        = (*plugin)(nil)
)

// New makes the plugin from a *v1.BerthVolumesArgs of berth.dev/berth/pkg/apis/config/v1.
func New(ctx context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	versioned, ok := obj.(*berthconfig.BerthVolumesArgs)
	if !ok {
		return nil, fmt.Errorf("want args to be of type BerthVolumesArgs, got %T", obj)
	}
	args := &schedulerconfig.VolumeBindingArgs{}
	err := configv1.Convert_v1_VolumeBindingArgs_To_config_VolumeBindingArgs(&versioned.VolumeBindingArgs, args, nil)
	if err != nil {
		return nil, err
	}
	stock, err := newStock(ctx, args, handle)
	if err != nil {
		return nil, err
	}
	c, err := state.For(ctx, handle)
	if err != nil {
		return nil, err
	}
	return &plugin{stock: stock, cluster: c}, nil
}

// newStock returns VolumeBinding without its two scans: of all capacity objects, and of all volumes, for each node.
func newStock(
	ctx context.Context, args *schedulerconfig.VolumeBindingArgs, handle fwk.Handle,
) (*volumebinding.VolumeBinding, error) {
	core, storage := handle.SharedInformerFactory().Core().V1(), handle.SharedInformerFactory().Storage().V1()
	// The binder looks for pre-made volumes in an index of this name, and keeps one that exists.
	const byClass = "storageclass"
	if volumes := core.PersistentVolumes().Informer(); volumes.GetIndexer().GetIndexers()[byClass] == nil {
		if err := volumes.AddIndexers(cache.Indexers{byClass: classIfBindable}); err != nil {
			return nil, err
		}
	}
	features := feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate)
	generic, err := volumebinding.New(ctx, args, handle, features)
	if err != nil {
		return nil, err
	}
	stock := generic.(*volumebinding.VolumeBinding)
	stock.Binder, err = volumebinding.NewVolumeBinder(klog.FromContext(ctx), handle.ClientSet(), features,
		core.Pods(), core.Nodes(), storage.CSINodes(), core.PersistentVolumeClaims(), core.PersistentVolumes(),
		storage.StorageClasses(),
		volumebinding.CapacityCheck{CSIDriverInformer: noDrivers{}, CSIStorageCapacityInformer: storage.CSIStorageCapacities()},
		time.Duration(args.BindTimeoutSeconds)*time.Second)
	return stock, err
}

// classIfBindable leaves out the volumes that a driver made for a claim. The binder never matches those: their claim
// has a selected node until it is bound.
func classIfBindable(obj any) ([]string, error) {
	pv := obj.(*v1.PersistentVolume)
	if pv.Spec.CSI != nil && pv.Spec.ClaimRef != nil && pv.Spec.ClaimRef.UID != "" &&
		pv.Annotations[volume.AnnDynamicallyProvisioned] != "" {
		return nil, nil
	}
	return []string{volume.GetPersistentVolumeClass(pv)}, nil
}

// noDrivers lists no CSIDriver, for which the binder skips its capacity check.
type noDrivers struct {
	storageinformers.CSIDriverInformer
}

func (noDrivers) Lister() storagelisters.CSIDriverLister {
	return storagelisters.NewCSIDriverLister(cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil))
}

func (pl *plugin) Name() string { return Name }

func (pl *plugin) SignPod(ctx context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	return pl.stock.SignPod(ctx, pod)
}

// EventsToRegister returns VolumeBinding's events, less those of capacity: the ledger wakes a pod when a pool has room
// for it. And a volume that is made for someone else retries nobody.
func (pl *plugin) EventsToRegister(ctx context.Context) ([]fwk.ClusterEventWithHint, error) {
	events, err := pl.stock.EventsToRegister(ctx)
	events = slices.DeleteFunc(events, func(e fwk.ClusterEventWithHint) bool {
		return e.Event.Resource == fwk.CSIStorageCapacity || e.Event.Resource == fwk.PersistentVolume
	})
	return append(events, requeue.On(fwk.PersistentVolume, fwk.Add|fwk.Update, requeue.UsableVolume)), err
}
