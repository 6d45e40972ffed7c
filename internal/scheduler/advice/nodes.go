package advice

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	schedulerutil "k8s.io/kubernetes/pkg/scheduler/util"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
)

// untolerated returns the taints that keep a pod off a node. A cordon counts as one before a controller has made it so.
func untolerated(pod *v1.Pod, node *v1.Node) []v1.Taint {
	taints := node.Spec.Taints
	if node.Spec.Unschedulable {
		taints = slices.Concat([]v1.Taint{{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}}, taints)
	}
	return topology.Untolerated(pod, taints)
}

// namesAnotherNamespace reports whether a taint's value has such a name among its words, as when a node is kept for a tenant.
func (a *Advisor) namesAnotherNamespace(value string) bool {
	namespaces := a.Handle.SharedInformerFactory().Core().V1().Namespaces().Lister()
	words := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune("-_.", r) })
	for first := range words {
		for last := first; last < len(words); last++ {
			name := strings.Join(words[first:last+1], "-")
			_, err := namespaces.Get(name)
			if err == nil && name != a.Pod.Namespace {
				return true
			}
		}
	}
	return false
}

func (a *Advisor) taintObstacles(node *v1.Node) []refusal.Obstacle {
	var obstacles []refusal.Obstacle
	for _, taint := range untolerated(a.Pod, node) {
		if a.namesAnotherNamespace(taint.Value) {
			taint.Value = refusal.Withheld
		}
		obstacles = append(obstacles, refusal.Tainted(node.Name, taint))
	}
	return obstacles
}

// unselectedBy returns what a node does not meet of a pod's node selector and required node affinity.
func unselectedBy(pod *v1.Pod, node *v1.Node) []refusal.Label {
	var unmet []refusal.Label
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		label := oneOf(key, pod.Spec.NodeSelector[key])
		if !meets(node, label) {
			unmet = append(unmet, label)
		}
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		unmet = append(unmet, leastUnmet(node, termsOf(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution))...)
	}
	return unmet
}

func selectorObstacles(pod *v1.Pod, node *v1.Node) []refusal.Obstacle {
	var obstacles []refusal.Obstacle
	for _, label := range unselectedBy(pod, node) {
		obstacles = append(obstacles, refusal.Unselected(node, label))
	}
	return obstacles
}

func portObstacles(pod *v1.Pod, info fwk.NodeInfo) []refusal.Obstacle {
	var obstacles []refusal.Obstacle
	for _, port := range schedulerutil.GetHostPorts(pod) {
		if info.GetUsedPorts().CheckConflict(port.HostIP, string(port.Protocol), port.HostPort) {
			obstacles = append(obstacles, refusal.PortInUse(info.Node().Name, port))
		}
	}
	return obstacles
}

// Exclusions names the first few taints and labels for which the other nodes are not among the eligible ones.
func (a *Advisor) Exclusions(eligible *topology.NodeSet) refusal.Exclusions {
	var found refusal.Exclusions
	examined := 0
	for index := 0; index < a.fleet.Existing() && (a.Thorough || examined < mostSampled); index++ {
		if eligible.Has(index) {
			continue
		}
		examined++
		node := a.fleet.Node(index)
		labels := unselectedBy(a.Pod, node)
		for _, o := range a.classObstacles(node) {
			labels = append(labels, o.Labels...)
		}
		found.Labels = withLabels(found.Labels, labels)
		// The taints of a node that the pod does not ask for are no concern of its owner's.
		if len(labels) > 0 {
			continue
		}
		for _, taint := range untolerated(a.Pod, node) {
			isNew := !refusal.IsCondition(taint) && !slices.Contains(found.Taints, taint.Key)
			if isNew && len(found.Taints) < text.MostListed {
				found.Taints = append(found.Taints, taint.Key)
			}
		}
	}
	return found
}

// mostSampled bounds the nodes that are looked at for a detail, such as the name of a taint.
const mostSampled = 64

// term is labels that a node must meet together. A selector is met by any one of its terms.
type term []refusal.Label

func oneOf(key string, values ...string) refusal.Label {
	return refusal.Label{Key: key, Operator: v1.NodeSelectorOpIn, Values: values}
}

// termsOf takes a selector that may be nil.
func termsOf(selector *v1.NodeSelector) []term {
	if selector == nil {
		return nil
	}
	var terms []term
	for _, t := range selector.NodeSelectorTerms {
		// An empty term matches no node.
		if labels := slices.Concat(t.MatchExpressions, t.MatchFields); len(labels) > 0 {
			terms = append(terms, labels)
		}
	}
	return terms
}

// leastUnmet returns what a node does not meet of the term that it comes nearest to.
func leastUnmet(node *v1.Node, terms []term) []refusal.Label {
	var least []refusal.Label
	for i, t := range terms {
		unmet := unmetOf(node, t)
		if i == 0 || len(unmet) < len(least) {
			least = unmet
		}
	}
	return least
}

func unmetOf(node *v1.Node, t term) []refusal.Label {
	return slices.DeleteFunc(slices.Clone(t), func(label refusal.Label) bool { return meets(node, label) })
}

func meets(node *v1.Node, label refusal.Label) bool {
	var one v1.NodeSelectorTerm
	switch {
	case label.Key == metav1.ObjectNameField:
		one.MatchFields = []refusal.Label{label}
	case label.Operator == v1.NodeSelectorOpIn:
		// Nearly every label is asked for in this way, and compiling a selector costs far more.
		value, has := node.Labels[label.Key]
		return has && slices.Contains(label.Values, value)
	default:
		one.MatchExpressions = []refusal.Label{label}
	}
	// A term that does not parse matches no node.
	matches, _ := corev1helpers.MatchNodeSelectorTerms(node, &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{one}})
	return matches
}
