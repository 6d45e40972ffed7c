// Package preemption is the BerthPreemption plugin. It is the stock DefaultPreemption, except that it never takes a
// replicated group below its quorum, and gives up for a pod whose room is taken again and again.
package preemption

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	configv1 "k8s.io/kubernetes/pkg/scheduler/apis/config/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	stock "k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/text"
	_ "berth.dev/berth/pkg/apis/config/scheme" // Registers the arguments.
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Name is the plugin's name in a profile. It replaces DefaultPreemption, which must be disabled. List it after
// BerthPlacement, which keeps it from running for a group that could not start anyway.
const Name = berthconfig.BerthPreemption

const stateKey fwk.StateKey = Name

type plugin struct {
	stock   *defaultpreemption.DefaultPreemption
	cluster *state.Cluster
}

var (
	_ fwk.PostFilterPlugin  = (*plugin)(nil)
	_ fwk.PreEnqueuePlugin  = (*plugin)(nil)
	_ fwk.EnqueueExtensions = (*plugin)(nil)
)

// New makes the plugin from a *v1.BerthPreemptionArgs of berth.dev/berth/pkg/apis/config/v1.
func New(ctx context.Context, obj runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	versioned, ok := obj.(*berthconfig.BerthPreemptionArgs)
	if !ok {
		return nil, fmt.Errorf("want args to be of type BerthPreemptionArgs, got %T", obj)
	}
	args := &schedulerconfig.DefaultPreemptionArgs{}
	err := configv1.Convert_v1_DefaultPreemptionArgs_To_config_DefaultPreemptionArgs(&versioned.DefaultPreemptionArgs, args, nil)
	if err != nil {
		return nil, err
	}
	pl := &plugin{}
	pl.stock, err = defaultpreemption.New(ctx, args, handle, feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate))
	if err != nil {
		return nil, err
	}
	pl.stock.Evaluator.Interface = guarded{pl.stock, pl}
	if pl.cluster, err = state.For(ctx, handle); err != nil {
		return nil, err
	}
	return pl, nil
}

func (pl *plugin) Name() string { return Name }

func (pl *plugin) PreEnqueue(ctx context.Context, pod *v1.Pod) *fwk.Status {
	return pl.stock.PreEnqueue(ctx, pod)
}

func (pl *plugin) EventsToRegister(ctx context.Context) ([]fwk.ClusterEventWithHint, error) {
	return pl.stock.EventsToRegister(ctx)
}

// attempt is shared by the dry runs of one PostFilter, which run in parallel.
type attempt struct {
	guard *state.Guard
	// victims has a []*v1.Pod for each node that could be cleared.
	victims sync.Map
}

func (a *attempt) Clone() fwk.StateData { return a }

func (pl *plugin) PostFilter(
	ctx context.Context, cycle fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader,
) (*fwk.PostFilterResult, *fwk.Status) {
	a := &attempt{guard: pl.cluster.NewGuard(pod)}
	cycle.Write(stateKey, a)
	result, status := pl.stock.PostFilter(ctx, cycle, pod, statuses)
	status = withoutCause(ctx, pod, status)

	candidate := state.CandidateIn(cycle)
	if status.IsSuccess() {
		if victims, ok := a.victims.Load(result.NominatedNodeName); ok && candidate != nil {
			pl.cluster.Preempting(candidate, result.NominatedNodeName, victims.([]*v1.Pod))
		}
		return result, status
	}
	// With no result, the pod is waiting for its earlier victims to go.
	if result == nil || !status.IsRejected() {
		return result, status
	}
	if candidate != nil && candidate.Evicts != nil {
		pl.cluster.Failed(candidate)
	}
	if pl.cluster.OutOfPreemptions(pod) {
		return framework.NewPostFilterResultWithNominatedNode(""), fwk.NewStatus(fwk.Unschedulable, fmt.Sprintf(
			"preemption: stopped after %d rounds, because the room was taken each time, probably by the default scheduler; "+
				"add room, or taint the database nodes", state.MaxPreemptions))
	}
	if spared := a.guard.Spared(); len(spared) > 0 {
		return result, fwk.NewStatus(fwk.Unschedulable,
			"preemption: it would take "+text.List(spared, "or")+" below its quorum")
	}
	return result, status
}

// guarded chooses victims as DefaultPreemption does, from those that may go together. Its hook IsEligiblePod could not
// do that: it judges one victim at a time.
type guarded struct {
	*defaultpreemption.DefaultPreemption
	plugin *plugin
}

func (g guarded) SelectVictimsOnNode(
	ctx context.Context, cycle fwk.CycleState, preemptor *v1.Pod, info fwk.NodeInfo,
	possible []*stock.DomainVictim, budgets []*policyv1.PodDisruptionBudget,
) ([]*v1.Pod, int, *fwk.Status) {
	data, err := cycle.Read(stateKey)
	if err != nil {
		return nil, 0, fwk.AsStatus(err)
	}
	a, c, candidate := data.(*attempt), g.plugin.cluster, state.CandidateIn(cycle)
	if c.OutOfPreemptions(preemptor) {
		return nil, 0, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "out of preemptions")
	}
	mustStay := func(budget *state.Budget, pod *v1.Pod) bool {
		// A plan has shared out, among its nodes, the members that their groups can spare.
		if _, member := c.Index.Identify(pod); member && candidate != nil && candidate.Evicts != nil &&
			!candidate.Evicts.Has(pod.UID) {
			return true
		}
		return !budget.Take(pod)
	}
	budget, priority := a.guard.Budget(), corev1helpers.PodPriority(preemptor)
	possible = slices.SortedStableFunc(slices.Values(possible), func(x, y *stock.DomainVictim) int {
		return cmp.Compare(x.Priority(), y.Priority())
	})
	possible = slices.DeleteFunc(possible, func(victim *stock.DomainVictim) bool {
		return victim.Priority() >= priority ||
			slices.ContainsFunc(victim.Pods(), func(info fwk.PodInfo) bool { return mustStay(budget, info.GetPod()) })
	})
	victims, violations, status := g.DefaultPreemption.SelectVictimsOnNode(ctx, cycle, preemptor, info, possible, budgets)
	if status.IsSuccess() {
		a.victims.Store(info.Node().Name, victims)
	}
	return victims, violations, status
}
