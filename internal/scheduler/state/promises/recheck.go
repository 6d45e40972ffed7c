package promises

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/state/filters"
)

// The default scheduler cannot see Berth's promises, so it may fill a node while a member waits at Permit or for its
// volumes. These checks go by the informer, which shows that sooner than the snapshot of any cycle.

// Recheck returns nil if a reserved pod may go on. Otherwise its plan has been given up, or its node has filled up.
func (p *Promises) Recheck(pod *v1.Pod) refusal.Refusal {
	p.mu.RLock()
	defer p.mu.RUnlock()
	r := p.reservations[pod.UID]
	if r == nil {
		return nil
	}
	if r.mustLetGo() {
		return r.wait.why
	}
	if change := p.checkNode(r.node, r.Pod, p.FiltersOf(r.Pod)); change != nil {
		return *change
	}
	return nil
}

// checkPlan returns nil if the members at Permit, and those that have only seats, all still fit their nodes.
func (p *Promises) checkPlan(rec *record, set *filters.Set) *refusal.NodeChanged {
	for _, r := range rec.reservations {
		if r.phase != atPermit {
			continue
		}
		if change := p.checkNode(r.node, r.Pod, set); change != nil {
			return change
		}
	}
	for _, s := range rec.seats {
		// A member that must preempt was never expected to fit yet.
		if s.phase != seatPlanned || s.evicts != nil {
			continue
		}
		if change := p.checkNode(s.node, s.comingPod(), set); change != nil {
			return change
		}
	}
	return nil
}

// checkNode returns nil if a pod fits beside those that are bound to a node, and those that were reserved there before it.
// Each later reservation counts this one in its own check, and gives way if both do not fit.
func (p *Promises) checkNode(name string, pod *v1.Pod, set *filters.Set) *refusal.NodeChanged {
	node := p.objects.Node(name)
	if node == nil {
		return &refusal.NodeChanged{Node: name}
	}
	info := framework.NewNodeInfo()
	info.SetNode(node)

	counted := sets.New[types.UID]()
	for _, other := range p.objects.PodsOn(name) {
		counted.Insert(other.UID)
		if other.UID != pod.UID {
			addPod(info, other)
		}
	}
	if promised := p.nodes[name]; promised != nil {
		for _, r := range promised.reservations {
			if r.Pod.UID == pod.UID {
				break
			}
			if !counted.Has(r.Pod.UID) {
				addPod(info, r.Pod)
			}
		}
	}

	if lacking := set.Lacking(pod, info); len(lacking) > 0 {
		return &refusal.NodeChanged{Node: name, Resource: lacking[0]}
	}
	return nil
}
