package preemption

import (
	"context"
	"sync"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	stock "k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/state/evictions"
)

const stateKey fwk.StateKey = Name

// attempt is shared by the dry runs of one PostFilter, which run in parallel.
type attempt struct {
	guard *evictions.Guard
	// victims has a []*v1.Pod for each node that could be cleared. Upstream's result names only the node that it chose.
	victims sync.Map
}

// Clone implements fwk.StateData.
func (a *attempt) Clone() fwk.StateData { return a }

func (a *attempt) victimsOn(node string) (victims []*v1.Pod, found bool) {
	stored, _ := a.victims.Load(node)
	victims, found = stored.([]*v1.Pod)
	return victims, found
}

// guarded chooses victims as DefaultPreemption does, but only from those that may go together. Its hook IsEligiblePod
// could not do that: it judges one victim at a time.
type guarded struct {
	*defaultpreemption.DefaultPreemption
	state *state.State
}

// SelectVictimsOnNode implements upstream's preemption.Interface.
func (g guarded) SelectVictimsOnNode(
	ctx context.Context, cycleState fwk.CycleState, preemptor *v1.Pod, info fwk.NodeInfo,
	possible []*stock.DomainVictim, budgets []*policyv1.PodDisruptionBudget,
) ([]*v1.Pod, int, *fwk.Status) {
	data, err := cycleState.Read(stateKey)
	if err != nil {
		return nil, 0, fwk.AsStatus(err)
	}
	a := data.(*attempt)
	if g.state.Evictions.OutOfRounds(preemptor) {
		return nil, 0, fwk.NewStatus(fwk.UnschedulableAndUnresolvable, refusal.SummaryOutOfPreemptions)
	}

	candidate := cycle.In(cycleState)
	mustStay := func(pod *v1.Pod) bool { return g.isKeptByPlan(candidate, pod) }
	evictable := a.guard.Budget().Evictable(possible, corev1helpers.PodPriority(preemptor), mustStay)

	victims, violations, status := g.DefaultPreemption.SelectVictimsOnNode(ctx, cycleState, preemptor, info, evictable, budgets)
	if status.IsSuccess() {
		a.victims.Store(info.Node().Name, victims)
	}
	return victims, violations, status
}

// isKeptByPlan reports whether a pod is a member that the candidate's plan does not let it evict. A plan has shared out,
// among its nodes, the members that their groups can spare.
func (g guarded) isKeptByPlan(candidate *cycle.Candidate, pod *v1.Pod) bool {
	if candidate == nil || candidate.Evicts == nil {
		return false
	}
	_, isMember := g.state.Objects.Identify(pod)
	return isMember && !candidate.Evicts.Has(pod.UID)
}
