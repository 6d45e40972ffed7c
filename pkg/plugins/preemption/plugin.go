// Package preemption is the BerthPreemption plugin. It is the stock DefaultPreemption, except that it never takes a
// replicated group below its quorum, and gives up for a pod whose room is taken again and again.
package preemption

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	configv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/evictions"
	_ "berth.dev/berth/pkg/apis/config/scheme" // Registers the arguments.
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Name is the plugin's name in a profile. It replaces DefaultPreemption, which must be disabled. List it after
// BerthPlacement, which keeps it from running for a group that could not start anyway.
const Name = berthconfig.BerthPreemption

type plugin struct {
	stock *defaultpreemption.DefaultPreemption
	state *state.State
	// gangs is nil unless the scheduler honours spec.schedulingGroup.
	gangs *gangEvaluator
}

var (
	_ fwk.PodGroupPostFilterPlugin = (*plugin)(nil)
	_ fwk.PostFilterPlugin         = (*plugin)(nil)
	_ fwk.PreEnqueuePlugin         = (*plugin)(nil)
	_ fwk.EnqueueExtensions        = (*plugin)(nil)
)

// New makes the plugin from a *v1.BerthPreemptionArgs of berth.dev/berth/pkg/apis/config/v1.
func New(ctx context.Context, args runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	return Factory(state.Default)(ctx, args, handle)
}

// Factory is New for Berth's own programs, which say where the plugins' shared state comes from.
func Factory(provider *state.Provider) frameworkruntime.PluginFactory {
	return func(ctx context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
		args, ok := obj.(*berthconfig.BerthPreemptionArgs)
		if !ok {
			return nil, fmt.Errorf("want args to be of type BerthPreemptionArgs, got %T", obj)
		}
		stock, err := newStock(ctx, args, handle)
		if err != nil {
			return nil, err
		}
		s, err := provider.For(ctx, handle)
		if err != nil {
			return nil, err
		}
		stock.Evaluator.Interface = guarded{DefaultPreemption: stock, state: s}
		return &plugin{stock: stock, state: s, gangs: newGangEvaluator(handle, stock)}, nil
	}
}

func newStock(ctx context.Context, args *berthconfig.BerthPreemptionArgs, handle fwk.Handle) (*defaultpreemption.DefaultPreemption, error) {
	internal := &schedulerconfig.DefaultPreemptionArgs{}
	err := configv1.Convert_v1_DefaultPreemptionArgs_To_config_DefaultPreemptionArgs(&args.DefaultPreemptionArgs, internal, nil)
	if err != nil {
		return nil, err
	}
	return defaultpreemption.New(ctx, internal, handle, feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate))
}

// Name implements fwk.Plugin.
func (pl *plugin) Name() string { return Name }

// PreEnqueue holds a pod while its victims are being deleted, as upstream's does.
func (pl *plugin) PreEnqueue(ctx context.Context, pod *v1.Pod) *fwk.Status {
	return pl.stock.PreEnqueue(ctx, pod)
}

// EventsToRegister returns upstream's events. A group that comes to have a member to spare wakes the pod directly.
func (pl *plugin) EventsToRegister(ctx context.Context) ([]fwk.ClusterEventWithHint, error) {
	return pl.stock.EventsToRegister(ctx)
}

// PostFilter has upstream choose a node and evict its victims, from among those that the guard allows.
func (pl *plugin) PostFilter(
	ctx context.Context, cycleState fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader,
) (*fwk.PostFilterResult, *fwk.Status) {
	a := &attempt{guard: pl.state.Evictions.NewGuard(pod)}
	cycleState.Write(stateKey, a)
	result, status := pl.stock.PostFilter(ctx, cycleState, pod, statuses)
	status = withoutCause(ctx, pod, status)

	// It is nil if a stock PreFilter refused the pod before any of Berth's ran.
	candidate := cycle.In(cycleState)
	if status.IsSuccess() {
		victims, found := a.victimsOn(result.NominatedNodeName)
		if found && candidate != nil {
			pl.record(ctx, candidate, result.NominatedNodeName, victims)
		}
		return result, status
	}
	// With no result, the pod is waiting for its earlier victims to go.
	if result == nil || !status.IsRejected() {
		return result, status
	}

	if candidate != nil && candidate.Evicts != nil {
		// Its group's plan counted on this preemption.
		pl.state.Promises.Failed(candidate.Subject)
	}
	if pl.state.Evictions.OutOfRounds(pod) {
		clearNomination := framework.NewPostFilterResultWithNominatedNode("")
		return clearNomination, hint(candidate, refusal.OutOfPreemptions{Rounds: evictions.MaxRounds})
	}
	if spared := a.guard.Spared(); spared.Any() {
		return result, hint(candidate, refusal.QuorumSpared{Spared: spared})
	}
	return result, status
}

// record notes that victims are being evicted from a node.
func (pl *plugin) record(ctx context.Context, candidate *cycle.Candidate, node string, victims []*v1.Pod) {
	klog.FromContext(ctx).V(2).Info("Preempting pods", "pod", klog.KObj(candidate.Pod), "group", candidate.Key, "node", node,
		"victims", klog.KObjSlice(victims))
	pl.state.Evictions.Record(candidate.Pod, victims)

	// A member with data has its seat already.
	if candidate.Member == "" || candidate.Storage.Pinned {
		return
	}
	uids := sets.New[types.UID]()
	for _, victim := range victims {
		uids.Insert(victim.UID)
	}
	pl.state.Promises.SeatPreemptor(candidate.Subject, &candidate.Storage, node, uids)
}

// hint is Candidate.Hint for a candidate that may be nil.
func hint(candidate *cycle.Candidate, why refusal.Refusal) *fwk.Status {
	if candidate == nil {
		return fwk.NewStatus(fwk.Unschedulable, why.Words().Message)
	}
	return candidate.Hint(fwk.Unschedulable, why)
}
