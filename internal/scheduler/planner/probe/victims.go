package probe

import (
	"cmp"
	"context"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerconfig "k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"

	"berth.dev/berth/internal/source/objects"
)

// newPreemption returns upstream's plugin, of which a probe uses only the choice of victims on one node. It evicts nobody.
func newPreemption(ctx context.Context, handle fwk.Handle, cache *objects.Cache) (*defaultpreemption.DefaultPreemption, error) {
	// The arguments say how many nodes to look at, which the probe decides for itself. Any valid ones will do.
	args := &schedulerconfig.DefaultPreemptionArgs{MinCandidateNodesAbsolute: 1}
	stock, err := defaultpreemption.New(ctx, args, handle, feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate))
	if err != nil {
		return nil, err
	}

	// Members are spared first, whatever their priority. A group has few to give, and a later member of the plan may have
	// no other victim.
	isMember := func(victim preemption.Victim) bool {
		_, member := cache.Identify(victim.Pods()[0].GetPod())
		return member
	}
	stock.MoreImportantVictim = func(x, y preemption.Victim) bool {
		if isMember(x) != isMember(y) {
			return isMember(x)
		}
		return preemption.MoreImportantVictim(x, y)
	}
	return stock, nil
}

// clearing is a way to make room on one node.
type clearing struct {
	Choice
	rank uint64
	// violations counts the victims that a PodDisruptionBudget does not allow.
	violations int
}

func (c clearing) highestPriority() int32 {
	highest := int32(math.MinInt32)
	for _, victim := range c.Victims {
		highest = max(highest, corev1helpers.PodPriority(victim.GetPod()))
	}
	return highest
}

// clearable returns the nodes that preemption could clear for the pod: by rank, and then those whose victims matter least.
func (b *Probe) clearable(ctx context.Context, nodes []entry) []Choice {
	var clearings []clearing
	for _, e := range nodes {
		victims, violations := b.selectVictims(ctx, int(e.node))
		if len(victims) > 0 {
			choice := Choice{Node: int(e.node), Victims: victims}
			clearings = append(clearings, clearing{Choice: choice, rank: e.rank, violations: violations})
		}
	}
	slices.SortStableFunc(clearings, func(x, y clearing) int {
		return cmp.Or(
			cmp.Compare(x.rank, y.rank),
			cmp.Compare(x.violations, y.violations),
			cmp.Compare(x.highestPriority(), y.highestPriority()),
			cmp.Compare(len(x.Victims), len(y.Victims)))
	})

	choices := make([]Choice, len(clearings))
	for i, c := range clearings {
		choices[i] = c.Choice
	}
	return choices
}

// Victims returns few pods whose preemption would let the pod fit a node, or none if it would not. Together with the
// victims of earlier picks, they leave every replicated group its quorum.
func (b *Probe) Victims(ctx context.Context, node int) []fwk.PodInfo {
	victims, _ := b.selectVictims(ctx, node)
	return victims
}

func (b *Probe) selectVictims(ctx context.Context, node int) (victims []fwk.PodInfo, violations int) {
	p := b.prober
	evictable := b.evictableOn(ctx, node)
	if len(evictable) == 0 {
		return nil, 0
	}

	// Upstream changes the state and the node that it is given. It filters once without any victim, and once for each.
	budgets, _ := p.preemption.Evaluator.PdbLister.List(labels.Everything()) // A lister does not fail.
	info := p.info(node).Snapshot()
	pods, violations, status := p.preemption.SelectVictimsOnNode(ctx, b.cycleState.Clone(), b.pod, info, evictable, budgets)
	p.noteError(status)
	p.work++
	if !status.IsSuccess() {
		return nil, 0
	}
	p.work += len(evictable)

	for _, podInfo := range p.infos[node].GetPods() {
		if slices.Contains(pods, podInfo.GetPod()) {
			victims = append(victims, podInfo)
		}
	}
	return victims, violations
}

// evictableOn returns the pods on a node that may all go, beside the victims of earlier picks.
func (b *Probe) evictableOn(ctx context.Context, node int) []*preemption.DomainVictim {
	p := b.prober
	if p.state.Evictions.Barred(b.pod) {
		return nil
	}
	// The snapshot's own entry is asked, so that no planned member can be a victim.
	info := p.infos[node]
	possible, err := p.preemption.Evaluator.GetVictimsOnNode(ctx, info)
	p.noteError(fwk.AsStatus(err))

	var taken []*v1.Pod
	for _, earlier := range p.picks {
		for _, victim := range earlier.Victims {
			taken = append(taken, victim.GetPod())
		}
	}
	mustStay := func(pod *v1.Pod) bool {
		// A pick changes one node, so it cannot evict a native gang that has pods on others.
		isElsewhere := pod.Spec.NodeName != info.Node().Name
		return isElsewhere || slices.Contains(taken, pod)
	}
	return p.guard.Budget(taken...).Evictable(possible, b.Storage().Priority, mustStay)
}
