package move

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// These are the checks of what else is going on.

// checkOverride pauses automatic moves during an outage. They would be placed without caps, and that is permanent.
func (t *trial) checkOverride() *Obstacle {
	if !IsAutomatic(t.move) || !t.policy.Preferred {
		return nil
	}
	return obstacle(Paused, "a policy with enforcement: Preferred is in force, which pauses automatic moves")
}

// checkLock allows one move at a time in a database. A stalled one may be waiting for a lost member, which may therefore pass it.
func (t *trial) checkLock() *Obstacle {
	for _, other := range t.Moves() {
		if other.Name == t.move.Name || !UnderWay(other) {
			continue
		}
		mayPass := t.isLost() && other.Status.Phase == berth.MoveStalled
		if !mayPass {
			return obstacle(AnotherMove, "MemberMove %s of %s is %s", other.Name, other.Spec.Pod, other.Status.Phase)
		}
	}
	return nil
}

// checkMaintenance is the other half of that lock, which an operator or a person takes.
func (t *trial) checkMaintenance() *Obstacle {
	for _, m := range t.Database.Members {
		objects := map[string]metav1.Object{}
		if m.Pod != nil {
			objects["pod "+m.Pod.Name] = m.Pod
		}
		if set := m.StatefulSet(); set != nil {
			objects["StatefulSet "+set.Name] = set
		}
		for _, claim := range m.Claims {
			objects["claim "+claim.Name] = claim
		}
		for _, name := range slices.Sorted(maps.Keys(objects)) {
			why, isHeld := objects[name].GetAnnotations()[berth.AnnotationMaintenance]
			if isHeld {
				return obstacle(Maintenance, "%s has the annotation %s: %.200s", name, berth.AnnotationMaintenance, why)
			}
		}
	}
	return nil
}

// checkChanging waits for a database that is stopped, scaled or rolled out. That takes members down too, and heeds no budget.
func (t *trial) checkChanging() *Obstacle {
	if t.Database.Stopped {
		return obstacle(Changing, "%s is stopped", t.Database.Key.Name)
	}
	for _, m := range t.Database.Members {
		if m.Leaving {
			return obstacle(Changing, "%s is being scaled away", m.Name)
		}
		set := m.StatefulSet()
		if set != nil && set.DeletionTimestamp != nil {
			return obstacle(Changing, "StatefulSet %s is being deleted", set.Name)
		}
	}
	// A rollout, or an operator, may itself be waiting for the lost member.
	if t.isLost() {
		return nil
	}
	for _, m := range t.others() {
		if awaitsRollout(m) {
			return obstacle(Changing, "StatefulSet %s is being rolled out, and has yet to replace %s", m.StatefulSet().Name, m.Pod.Name)
		}
	}
	return t.checkOperator()
}

// awaitsRollout reports whether a member's StatefulSet is about to replace its pod.
func awaitsRollout(m *group.Member) bool {
	set := m.StatefulSet()
	if set == nil || m.Pod == nil || set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return false
	}
	if set.Status.UpdateRevision == "" {
		return false // It comes from a file, or is another project's.
	}
	if set.Status.ObservedGeneration < set.Generation {
		return true
	}
	partition := ptr.Deref(ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	isHeldBack := m.Ordinal()-group.OrdinalsOf(set).Start < int(partition)
	return !isHeldBack && m.Pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision
}

// checkOperator waits for an operator that is at work, unless that work is on the member itself.
func (t *trial) checkOperator() *Obstacle {
	recogniser := t.Database.Recogniser
	if !recogniser.KnowsBusy() || t.explainsBusy() {
		return nil
	}
	for _, resource := range t.Resources {
		doing, err := recogniser.Busy(resource)
		if err != nil {
			return obstacle(Incomplete, "%s %s cannot be read: %.200s", resource.GetKind(), resource.GetName(), err)
		}
		if doing != "" {
			return obstacle(Changing, "%s %s is not at rest: %.200s", resource.GetKind(), resource.GetName(), doing)
		}
	}
	return nil
}

// explainsBusy reports whether the member is why its operator is not at rest: the move has evicted it, or it is broken. One that
// has only just gone down may be the first that an upgrade restarts.
func (t *trial) explainsBusy() bool {
	switch {
	case t.member.Serving():
		return false
	case UnderWay(t.move):
		return true
	case t.member.Pod == nil || t.member.Pod.DeletionTimestamp != nil:
		return false
	}
	down := t.member.Pod.CreationTimestamp
	if ready := podutil.GetPodReadyCondition(t.member.Pod.Status); ready != nil {
		down = ready.LastTransitionTime
	}
	return t.Judge.Now.Sub(down.Time) >= t.policy.Moves.Settle
}

// checkNode waits for a node that is down. It may come back with the data, and until it does nothing can stop the pod on it.
func (t *trial) checkNode() *Obstacle {
	if t.isLost() || t.member.Node == "" || topology.Ready(t.Judge.Cluster.Node(t.member.Node)) {
		return nil
	}
	return obstacle(NodeDown, "node %s is not ready, so pod %s cannot be stopped; if the node is gone for good, delete it",
		t.member.Node, t.member.PodName())
}

// checkOrder replaces the lowest of an ordered set's lost members first, since the set makes no later pod while that is missing.
func (t *trial) checkOrder() *Obstacle {
	set := t.member.StatefulSet()
	if set == nil || set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement {
		return nil
	}
	for _, m := range t.others() {
		isEarlier := m.StatefulSet() == set && m.Ordinal() < t.member.Ordinal()
		if isEarlier && t.IsLost(m) {
			return obstacle(EarlierMember, "%s is lost too, and must be replaced first: StatefulSet %s makes its pods in order", m.Name, set.Name)
		}
	}
	return nil
}
