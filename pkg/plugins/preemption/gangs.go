package preemption

import (
	"cmp"
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	stock "k8s.io/kubernetes/pkg/scheduler/framework/preemption"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/state/evictions"
)

// A native gang is the pods of one of Kubernetes' own PodGroups, which preempt together, from the whole cluster. Upstream
// takes every pod of lower priority for a possible victim. So Berth first chooses the members that their groups can spare,
// and shields the others from it.

// mostShields bounds how many such choices are tried in one cycle. Each costs a scheduling of the whole gang.
const mostShields = 4

// gang is one preemption for a native gang.
type gang struct {
	info     fwk.PodGroupInfo
	schedule fwk.PodGroupSchedulingFunc
	// first is the pod in whose name the gang is woken, and its rounds are counted.
	first    *v1.Pod
	priority int32
	guard    *evictions.Guard
	// possible are the victims that it outranks, the lowest priority first.
	possible []*stock.DomainVictim
	// wanted are the nodes that it would take if it could evict anyone. They are found only if some pod must be shielded.
	wanted []string
}

// PodGroupPostFilter has upstream make room for a native gang, among the victims that the guard allows.
func (pl *plugin) PodGroupPostFilter(
	ctx context.Context, _ fwk.PodGroupCycleState, info fwk.PodGroupInfo, schedule fwk.PodGroupSchedulingFunc,
) (*fwk.PodGroupPostFilterResult, *fwk.Status) {
	pods := info.GetUnscheduledPods()
	if pl.gangs == nil || len(pods) == 0 {
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	first := slices.MinFunc(pods, func(a, b *v1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	g := &gang{info: info, schedule: schedule, first: first, priority: priorityOf(info), guard: pl.state.Evictions.NewGuard(first)}
	result, status := pl.preemptFor(ctx, g)
	metrics.WorkloadPreemptionAttempts.WithLabelValues(status.Code().String()).Inc()
	return result, withoutCause(ctx, first, status)
}

func priorityOf(info fwk.PodGroupInfo) int32 {
	if composite := info.GetCompositePodGroup(); composite != nil {
		return schedulerutil.CompositePodGroupPriority(composite)
	}
	return schedulerutil.PodGroupPriority(info.GetPodGroup())
}

func (pl *plugin) preemptFor(ctx context.Context, g *gang) (result *fwk.PodGroupPostFilterResult, status *fwk.Status) {
	var err error
	g.possible, err = pl.gangs.victimsBelow(ctx, g.priority)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	if ptr.Deref(g.first.Spec.PreemptionPolicy, "") == v1.PreemptNever {
		// Upstream says so, and there is no choice of victims to make.
		result, _, status = pl.gangs.preempt(ctx, g, g.shieldFor(nil))
		return result, status
	}
	if pl.state.Evictions.OutOfRounds(g.first) {
		// Upstream still says whether the gang is waiting for its last victims.
		result, _, status = pl.gangs.preempt(ctx, g, g.shieldFor(slices.DeleteFunc(slices.Clone(g.possible), isRunning)))
		if status.IsRejected() {
			return nil, hint(nil, refusal.OutOfPreemptions{Rounds: evictions.MaxRounds})
		}
		return result, status
	}

	shields, status := pl.shieldsFor(ctx, g)
	if !status.IsSuccess() {
		return nil, status
	}
	for _, shield := range shields {
		var victims []*v1.Pod
		result, victims, status = pl.gangs.preempt(ctx, g, shield)
		if len(victims) > 0 {
			klog.FromContext(ctx).V(2).Info("Preempting pods for a gang", "podGroup", klog.KObj(g.info), "victims", klog.KObjSlice(victims))
			pl.state.Evictions.Record(g.first, victims)
		}
		if !status.IsRejected() {
			return result, status
		}
	}
	if spared := pl.sparedInItsWay(g); spared.Any() {
		return nil, hint(nil, refusal.QuorumSpared{Spared: spared})
	}
	return result, status
}

// sparedInItsWay returns the databases that keep a gang from the nodes that it wants. Its own guard has judged the whole cluster,
// and would name those on nodes that the gang cannot use.
func (pl *plugin) sparedInItsWay(g *gang) refusal.Databases {
	wanted := sets.New(g.wanted...)
	isOnWanted := func(info fwk.PodInfo) bool { return wanted.Has(info.GetPod().Spec.NodeName) }
	inItsWay := slices.DeleteFunc(slices.Clone(g.possible), func(victim *stock.DomainVictim) bool {
		return !slices.ContainsFunc(victim.Pods(), isOnWanted)
	})
	guard := pl.state.Evictions.NewGuard(g.first)
	guard.Budget().EvictableInOrder(inItsWay, g.priority, noneMustStay)
	return guard.Spared()
}

func noneMustStay(*v1.Pod) bool { return false }

func isRunning(victim *stock.DomainVictim) bool {
	return slices.ContainsFunc(victim.Pods(), func(info fwk.PodInfo) bool { return info.GetPod().DeletionTimestamp == nil })
}

// shieldsFor returns the shields to try, in order. It fails if the gang would not fit even without one.
//
// What a group can spare is of use only where the gang can go. So it goes to the members on the nodes that the gang would
// take if it could evict anyone, with each of those nodes first in turn, and last to the lowest priorities.
func (pl *plugin) shieldsFor(ctx context.Context, g *gang) ([]shield, *fwk.Status) {
	byPriority := g.shieldFavouring(nil)
	if len(byPriority) == 0 {
		return []shield{byPriority}, nil
	}
	nodes, status := pl.gangs.nodesWanted(ctx, g)
	if !status.IsSuccess() {
		return nil, status
	}
	g.wanted = slices.Clone(nodes)
	// Only where a member is does the order matter.
	nodes = slices.DeleteFunc(nodes, func(node string) bool {
		return !slices.ContainsFunc(pl.state.Objects.PodsOn(node), func(pod *v1.Pod) bool {
			_, isMember := pl.state.Objects.Identify(pod)
			return isMember
		})
	})

	var shields []shield
	add := func(next shield) {
		if !slices.ContainsFunc(shields, next.equal) {
			shields = append(shields, next)
		}
	}
	for i := range min(len(nodes), mostShields-1) {
		add(g.shieldFavouring(slices.Concat(nodes[i:], nodes[:i])))
	}
	add(byPriority)
	return shields, nil
}

// shieldFavouring spends the guard's budget on the victims of the given nodes, in their order, and then on the others.
func (g *gang) shieldFavouring(nodes []string) shield {
	// The first node has the highest favour, and one that is not given has none.
	favour := make(map[string]int, len(nodes))
	for i, node := range nodes {
		favour[node] = len(nodes) - i
	}
	favourOf := func(victim *stock.DomainVictim) (most int) {
		for _, info := range victim.Pods() {
			most = max(most, favour[info.GetPod().Spec.NodeName])
		}
		return most
	}
	ordered := slices.SortedStableFunc(slices.Values(g.possible), func(a, b *stock.DomainVictim) int {
		return cmp.Compare(favourOf(b), favourOf(a))
	})
	return g.shieldFor(g.guard.Budget().EvictableInOrder(ordered, g.priority, noneMustStay))
}

// shieldFor returns the shield that leaves only the given victims.
func (g *gang) shieldFor(evictable []*stock.DomainVictim) shield {
	isEvictable := sets.New(evictable...)
	s := shield{}
	for _, victim := range g.possible {
		if isEvictable.Has(victim) {
			continue
		}
		for _, info := range victim.Pods() {
			s[info.GetPod().UID] = info.GetPod()
		}
	}
	return s
}

// shield has the pods that must not be evicted.
type shield map[types.UID]*v1.Pod

func (s shield) equal(other shield) bool { return maps.Equal(s, other) }
