package problem

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/topology"
)

// siblingRule is a hard rule by which each new member changes where the next may go: anti-affinity among siblings, a host
// port, or a hard topology spread. It counts pods by the values of a node label, which it numbers.
//
// Upstream's filters cannot be asked instead, for the reasons in neighbours.go. test/differential holds the two equal.
type siblingRule struct {
	// valueOf has the number of each node's value, or noValue.
	valueOf []int
	counts  []int
	// skew is by how much a count may exceed the least one. The least is 0 for a rule that is absolute.
	skew     int
	absolute bool
	// step is what a new member adds to a count: 0 if the rule's selector does not match it.
	step int
	// needsValue is true if the rule bars the nodes that have no value.
	needsValue bool
}

const noValue = -1

// allows reports whether a new member may take a node, given the result of least.
func (r *siblingRule) allows(node, least int) bool {
	value := r.valueOf[node]
	if value == noValue {
		return !r.needsValue
	}
	return r.counts[value]+r.step-least <= r.skew
}

func (r *siblingRule) least() int {
	if r.absolute || len(r.counts) == 0 {
		return 0
	}
	return slices.Min(r.counts)
}

// add counts pods on a node.
func (r *siblingRule) add(node, pods int) {
	if value := r.valueOf[node]; value != noValue {
		r.counts[value] += pods
	}
}

// newSiblingRule numbers the values that the included nodes have for a key.
func newSiblingRule(fleet *topology.Fleet, key string, includes func(node int) bool) siblingRule {
	valueOf := make([]int, fleet.Len())
	numbers := map[string]int{}
	for node := range valueOf {
		valueOf[node] = noValue
		value, labelled := fleet.Node(node).Labels[key]
		if !labelled || !includes(node) {
			continue
		}
		if _, known := numbers[value]; !known {
			numbers[value] = len(numbers)
		}
		valueOf[node] = numbers[value]
	}
	return siblingRule{valueOf: valueOf, counts: make([]int, len(numbers))}
}

// hasSiblingRules reports whether a pod has any of the fields from which such rules come.
func hasSiblingRules(pod *v1.Pod) bool {
	return len(fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity)) > 0 || slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, isHard) ||
		sharesHostPort(pod, pod)
}

func isHard(spread v1.TopologySpreadConstraint) bool {
	return spread.WhenUnsatisfiable == v1.DoNotSchedule
}

// siblingRules returns the subject's rules. Those that keep members apart start at 0, since Narrow takes away the nodes
// that the placed members bar.
func (p *Problem) siblingRules(n Neighbourhood) []siblingRule {
	pod := p.Models[p.Subject].Pod
	apart := sets.New[string]()
	for _, term := range NewNeighbour(pod, nil).Repels {
		if n.matches(&term, pod) {
			apart.Insert(term.TopologyKey)
		}
	}
	if sharesHostPort(pod, pod) {
		apart.Insert(v1.LabelHostname)
	}

	var rules []siblingRule
	for key := range apart {
		rule := newSiblingRule(p.Fleet, key, func(int) bool { return true })
		rule.skew = 1
		rule.step = 1
		rule.absolute = true
		rules = append(rules, rule)
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		if isHard(spread) {
			rules = append(rules, p.spreadRule(n, spread))
		}
	}
	return rules
}

// spreadRule reads a hard topology spread as on a good day: no taint that passes is there, and every member is back.
func (p *Problem) spreadRule(n Neighbourhood, spread v1.TopologySpreadConstraint) siblingRule {
	pod := p.Models[p.Subject].Pod
	rule := newSiblingRule(p.Fleet, spread.TopologyKey, p.countedBy(spread))
	rule.skew = int(spread.MaxSkew)
	rule.needsValue = true
	rule.absolute = spread.MinDomains != nil && len(rule.counts) < int(*spread.MinDomains)

	selector := spreadSelector(pod, spread)
	matches := func(other *v1.Pod) bool {
		return other.Namespace == pod.Namespace && !selector.Empty() && selector.Matches(labels.Set(other.Labels))
	}
	if matches(pod) {
		rule.step = 1
	}

	members := sets.New[types.UID]()
	for i, member := range p.Members {
		if member.Pod != nil {
			members.Insert(member.Pod.UID)
		}
		if model := p.Models[i].Pod; model != nil && !isOpen(member) && matches(model) {
			p.countMember(&rule, i)
		}
	}
	for other := range n.All {
		if !matches(other.Pod) || !other.lasts() || members.Has(other.Pod.UID) {
			continue
		}
		if node, known := p.Fleet.Index(other.Node.Name); known {
			rule.add(node, 1)
		}
	}
	return rule
}

// countedBy returns the test for the nodes whose pods a spread of the subject counts.
func (p *Problem) countedBy(spread v1.TopologySpreadConstraint) func(int) bool {
	pod := p.Models[p.Subject].Pod
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	honorsAffinity := spread.NodeAffinityPolicy == nil || *spread.NodeAffinityPolicy == v1.NodeInclusionPolicyHonor
	honorsTaints := spread.NodeTaintsPolicy != nil && *spread.NodeTaintsPolicy == v1.NodeInclusionPolicyHonor
	return func(index int) bool {
		node := p.Fleet.Node(index)
		lacksKey := func(other v1.TopologySpreadConstraint) bool {
			_, labelled := node.Labels[other.TopologyKey]
			return isHard(other) && !labelled
		}
		if slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, lacksKey) {
			return false
		}
		if p.Survival.Members[p.Subject].Nodes.Has(index) {
			return true
		}
		selected, _ := affinity.Match(node) // A selector that does not parse matches no node.
		return p.Fleet.Exists(index) && (selected || !honorsAffinity) && (!honorsTaints || p.Fleet.ToleratesLasting(pod, node))
	}
}

// countMember counts a member that has a place, if all the nodes that it may come to be on have one value.
func (p *Problem) countMember(rule *siblingRule, index int) {
	if node, placed := p.Fleet.Index(p.Members[index].Node); placed {
		rule.add(node, 1)
		return
	}
	value := noValue
	for node := range p.Survival.Members[index].Nodes.All() {
		if value != noValue && rule.valueOf[node] != value {
			return
		}
		value = rule.valueOf[node]
	}
	if value != noValue {
		rule.counts[value]++
	}
}

// spreadSelector returns the selector of a spread, with its matchLabelKeys. One that does not parse selects nothing.
func spreadSelector(pod *v1.Pod, spread v1.TopologySpreadConstraint) labels.Selector {
	merged := spread.LabelSelector.DeepCopy()
	for _, key := range spread.MatchLabelKeys {
		if value, labelled := pod.Labels[key]; labelled && merged != nil {
			metav1.AddLabelToSelector(merged, key, value)
		}
	}
	selector, err := metav1.LabelSelectorAsSelector(merged)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}
