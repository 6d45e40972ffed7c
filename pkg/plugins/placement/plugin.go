// Package placement is the BerthPlacement plugin. It places the members of a database so that it survives the loss of
// a failure domain, starts a new one only if enough members fit, and sends a member with data back to it.
package placement

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/internal/scheduler/announce"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/planner/probe"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/source/config"
	_ "berth.dev/berth/pkg/apis/config/scheme" // Registers the arguments.
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Name is the plugin's name in a profile. List it before BerthVolumes, so that its PreBind runs before any volume is
// created.
const Name = berthconfig.BerthPlacement

type plugin struct {
	handle        fwk.Handle
	state         *state.State
	profile       *probe.Profile
	announcer     *announce.Announcer
	permitTimeout time.Duration
	// nativeGangs is true if the scheduler honours spec.schedulingGroup.
	nativeGangs bool
	// warned has the warnings that are given only once. See warnings.go.
	warned    *utilcache.LRUExpireCache
	doubledUp doubledUp
}

var (
	_ fwk.PreEnqueuePlugin  = (*plugin)(nil)
	_ fwk.PreFilterPlugin   = (*plugin)(nil)
	_ fwk.FilterPlugin      = (*plugin)(nil)
	_ fwk.PostFilterPlugin  = (*plugin)(nil)
	_ fwk.ReservePlugin     = (*plugin)(nil)
	_ fwk.PermitPlugin      = (*plugin)(nil)
	_ fwk.PreBindPlugin     = (*plugin)(nil)
	_ fwk.PostBindPlugin    = (*plugin)(nil)
	_ fwk.EnqueueExtensions = (*plugin)(nil)
	_ fwk.SignPlugin        = (*plugin)(nil)
)

// New makes the plugin from a *v1.BerthPlacementArgs of berth.dev/berth/pkg/apis/config/v1.
func New(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	return Factory(state.Default)(ctx, args, handle)
}

// Factory is New for Berth's own programs, which say where the plugins' shared state comes from.
func Factory(provider *state.Provider) frameworkruntime.PluginFactory {
	return func(ctx context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		args, ok := obj.(*berthconfig.BerthPlacementArgs)
		if !ok {
			return nil, fmt.Errorf("want args to be of type BerthPlacementArgs, got %T", obj)
		}
		if err := config.ValidatePlacement(args).ToAggregate(); err != nil {
			return nil, err
		}
		s, err := provider.For(ctx, handle)
		if err != nil {
			return nil, err
		}
		if err := s.AddProfile(ctx, handle.ProfileName(), args); err != nil {
			return nil, err
		}
		profile, err := probe.NewProfile(ctx, handle, s)
		if err != nil {
			return nil, err
		}
		s.FirstCycle.Add(func(ctx context.Context, nodes []fwk.NodeInfo) {
			planner.ResumeMoves(ctx, s, profile, nodes)
			planner.Resume(ctx, s, profile, handle.ProfileName(), nodes)
		})
		pl := &plugin{
			handle:        handle,
			state:         s,
			profile:       profile,
			announcer:     announce.New(handle.ClientSet(), s, provider),
			permitTimeout: args.PermitTimeout.Duration,
			nativeGangs:   utilfeature.DefaultFeatureGate.Enabled(features.GenericWorkload),
			warned:        utilcache.NewLRUExpireCacheWithClock(warningsKept, s.Clock),
		}
		go pl.watchDoubledUp(ctx)
		return pl, nil
	}
}

// Name implements fwk.Plugin.
func (pl *plugin) Name() string { return Name }

// SignPod keeps members out of batching: where one may go depends on where the last one went.
func (pl *plugin) SignPod(_ context.Context, pod *v1.Pod) ([]fwk.SignFragment, *fwk.Status) {
	if _, isMember := pl.state.Objects.Identify(pod); isMember {
		return nil, fwk.NewStatus(fwk.Unschedulable, "members of a group are not signable")
	}
	return nil, nil
}
