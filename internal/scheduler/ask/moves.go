package ask

import (
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/volume"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/state"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// ForMove returns the request for a move whose successor has found no room. It is nil if no new node would help, or none can be
// asked for. The handle's snapshot must still be that of the decision.
func ForMove(ctx context.Context, s *state.State, handle fwk.Handle, decision *planner.Decision) *demand.Request {
	db := decision.Problem.Database
	// The stand-in is made from a real pod.
	hasPod := slices.IndexFunc(db.Members, func(m *group.Member) bool { return m.Pod != nil })
	if !s.Horizon.CanAsk() || hasPod < 0 {
		return nil
	}
	pod := db.Members[hasPod].Pod
	if db.Subject.Pod != nil {
		pod = db.Subject.Pod
	}
	if len(pod.Spec.ResourceClaims) > 0 {
		return nil
	}
	q := &question{state: s, handle: handle, pod: pod, decision: decision}
	request := q.forSubject(ctx)
	if request != nil {
		request.Placed = demand.CountPlaced(s.Promises.View(db.Key).Database) // The decision's lacks the member that leaves.
	}
	return request
}

// isAhead reports whether the question is a move's. There is then no cycle and no advisor, and the pod may be a sibling's.
func (q *question) isAhead() bool { return q.decision.Move != nil && q.advisor == nil }

// classesOfModel returns the classes in which the subject is to get a volume.
func (q *question) classesOfModel() sets.Set[string] {
	p := q.decision.Problem
	classes := sets.New[string]()
	for _, claim := range p.Models[p.Subject].Claims {
		if storage.Unplaced(claim) {
			classes.Insert(volume.GetPersistentVolumeClaimClass(claim))
		}
	}
	return classes
}

// destinationOf returns what a move asks of a new node. It does not name the node that is left, since a new one is never that,
// and Karpenter ignores a pod with such a requirement.
func destinationOf(m *berth.MemberMove, namesNode func(key string) bool) demand.Selector {
	if m.Spec.To == nil {
		return demand.Anywhere()
	}
	var term demand.Term
	for _, key := range slices.Sorted(maps.Keys(m.Spec.To.MatchLabels)) {
		term = append(term, demand.In(key, string(m.Spec.To.MatchLabels[key])))
	}
	for _, r := range m.Spec.To.MatchExpressions {
		// The operators of a label selector have the names of a node selector's.
		requirement := v1.NodeSelectorRequirement{Key: r.Key, Operator: v1.NodeSelectorOperator(r.Operator)}
		for _, value := range r.Values {
			requirement.Values = append(requirement.Values, string(value))
		}
		term = append(term, requirement)
	}
	if len(term) == 0 {
		return demand.Anywhere()
	}
	return demand.ForNewNode(&v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: term}}}, namesNode)
}
