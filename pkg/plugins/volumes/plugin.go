// Package volumes is the BerthVolumes plugin. It is the stock VolumeBinding with Berth's storage rule in place of its
// capacity check: all of a pod's new claims are summed, and what is in flight is subtracted.
package volumes

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state"
	_ "berth.dev/berth/pkg/apis/config/scheme" // Registers the arguments.
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Name is the plugin's name in a profile. It replaces VolumeBinding, which must be disabled.
const Name = berthconfig.BerthVolumes

type plugin struct {
	stock  *volumebinding.VolumeBinding
	state  *state.State
	client kubernetes.Interface
	// hasOwnShape is true if the profile says how pre-made volumes are to be scored.
	hasOwnShape bool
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
func New(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	return Factory(state.Default)(ctx, args, handle)
}

// Factory is New for Berth's own programs, which say where the plugins' shared state comes from.
func Factory(provider *state.Provider) frameworkruntime.PluginFactory {
	return func(ctx context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		args, ok := obj.(*berthconfig.BerthVolumesArgs)
		if !ok {
			return nil, fmt.Errorf("want args to be of type BerthVolumesArgs, got %T", obj)
		}
		stock, err := newStock(ctx, args, handle)
		if err != nil {
			return nil, err
		}
		s, err := provider.For(ctx, handle)
		if err != nil {
			return nil, err
		}
		return &plugin{stock: stock, state: s, client: handle.ClientSet(), hasOwnShape: hasOwnShape(args)}, nil
	}
}

// Name implements fwk.Plugin.
func (pl *plugin) Name() string { return Name }

// SignPod returns VolumeBinding's signature, which has the names of the claims.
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
