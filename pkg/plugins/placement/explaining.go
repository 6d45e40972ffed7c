package placement

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/metrics"
	"berth.dev/berth/internal/scheduler/state"
)

// PostFilter adds numbers and a remedy to the event of a member that fits nowhere, and decides whether preemption,
// which comes after it, may try.
func (pl *plugin) PostFilter(
	_ context.Context, cycle fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader,
) (*fwk.PostFilterResult, *fwk.Status) {
	s, candidate := stateOf(cycle), state.CandidateIn(cycle)
	metrics.Refusals.WithLabelValues(refusalReason(pod, s, candidate)).Inc()
	noPreemption := func(message ...string) (*fwk.PostFilterResult, *fwk.Status) {
		return framework.NewPostFilterResultWithNominatedNode(""), fwk.NewStatus(fwk.UnschedulableAndUnresolvable, message...)
	}
	if s == nil || s.Refusal != nil {
		// It was refused before any node was looked at, and its siblings must not wait for it.
		pl.cluster.Refused(pod)
		if s != nil && s.Refusal.Code() == fwk.UnschedulableAndUnresolvable {
			return noPreemption()
		}
		return nil, fwk.NewStatus(fwk.Unschedulable)
	}
	pin := s.layout.Database.Subject.Pin
	switch {
	case s.Fits:
		pl.cluster.Failed(candidate)
		return noPreemption("Its node changed while it was being chosen; it will be tried again.")
	case pin.Pinned() && pin.Nodes.Len() == 0:
		return noPreemption()
	}

	var messages []string
	if pin.Pinned() {
		messages = append(messages, pl.keptFromData(pod, s, statuses))
	}
	if refusals := s.layout.Refusals(s.Ranking, s.overCap(statuses)); refusals != "" {
		messages = append(messages, refusals)
	} else if s.Nodes == nil {
		messages = append(messages, "for "+s.layout.Database.Subject.Name+", "+s.layout.Remedy(s.Ranking))
	}
	return nil, fwk.NewStatus(fwk.Unschedulable, messages...)
}

// overCap yields the nodes that passed the stock filters, and that the survival rule refused.
func (s *preFilterState) overCap(statuses fwk.NodeToStatusReader) iter.Seq[int] {
	return func(yield func(int) bool) {
		for node := range s.Ranking.Nodes().All() {
			if !s.Ranking.Allows(node) && statuses.Get(s.layout.Fleet.Node(node).Name).Plugin() == Name && !yield(node) {
				return
			}
		}
	}
}

// refusalReason is the label of a refusal in the metrics. s and candidate may be nil.
func refusalReason(pod *v1.Pod, s *preFilterState, candidate *state.Candidate) string {
	if candidate == nil {
		return metrics.RefusedOther
	}
	switch {
	case candidate.Storage.Pinned:
		return metrics.RefusedPinned
	case group.Validate(pod) != nil:
		return metrics.RefusedInput
	case s != nil && s.CannotStart:
		return metrics.RefusedStart
	case candidate.Shortfall() != nil:
		return metrics.RefusedStorage
	case candidate.Seat() != "":
		return metrics.RefusedSeat
	case s != nil && s.Ranking.Nodes().Where(s.Ranking.Allows).Len() < s.Ranking.Nodes().Len():
		return metrics.RefusedSurvival
	}
	return metrics.RefusedOther
}

// unreachable explains a pin that no node satisfies.
func unreachable(pin group.Pin) string {
	if pin.Gone != "" {
		return fmt.Sprintf("claim %s has its volume on node %s, which no longer exists; bring the node back, or if the "+
			"data is lost, delete the pod and all its claims, and the member is placed anew", pin.Claim.Name, pin.Gone)
	}
	return fmt.Sprintf("no node can reach the volume of claim %s together with the pod's other volumes; add a node where "+
		"they are, or if they are in different places, delete the claims and the pod", pin.Claim.Name)
}

// keptFromData explains why a member cannot return to its data.
func (pl *plugin) keptFromData(pod *v1.Pod, s *preFilterState, statuses fwk.NodeToStatusReader) string {
	pin := s.layout.Database.Subject.Pin
	var ownRules []string
	for node := range pin.Nodes.All() {
		by := statuses.Get(s.layout.Fleet.Node(node).Name).Plugin()
		if rule := ownRule(pod, by); rule != "" && !slices.Contains(ownRules, rule) {
			ownRules = append(ownRules, rule)
		}
	}
	if len(ownRules) > 0 {
		pl.warn(pod, reasonOwnRules, fmt.Sprintf("The pod's own %s keeps it from the volume of claim %s. Berth counts "+
			"members by their volumes and needs no such rule; remove it, or make it a preference",
			strings.Join(ownRules, " and "), pin.Claim.Name))
	}
	if pin.Node == "" {
		return fmt.Sprintf("claim %s has its volume where %d nodes can reach it, and none can take the pod; make room on "+
			"one, or add a node there", pin.Claim.Name, pin.Nodes.Len())
	}

	where := fmt.Sprintf("claim %s has its volume on node %s", pin.Claim.Name, pin.Node)
	switch node, status := pl.cluster.Node(pin.Node), statuses.Get(pin.Node); {
	case node != nil && node.Spec.Unschedulable:
		return where + ", which is cordoned; the pod returns after kubectl uncordon " + pin.Node
	case node != nil && !topology.Ready(node) && status.Plugin() == names.TaintToleration:
		return where + ", which is not ready; repair it, or if the data is lost, delete the pod and all its claims"
	case status.Plugin() == names.NodeResourcesFit:
		return fmt.Sprintf("%s, which is full (%s); move other pods off it, or give the database a higher PriorityClass",
			where, status.Message())
	default:
		return fmt.Sprintf("%s, which refuses the pod (%s); lift that, since the volume cannot move", where, status.Message())
	}
}

// ownRule names the field of a pod that a stock plugin has enforced, or returns "".
func ownRule(pod *v1.Pod, plugin string) string {
	switch affinity := pod.Spec.Affinity; {
	case plugin == names.PodTopologySpread:
		return "topologySpreadConstraints"
	case plugin == names.InterPodAffinity && affinity != nil && affinity.PodAntiAffinity != nil &&
		len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0:
		return "required podAntiAffinity"
	}
	return ""
}
