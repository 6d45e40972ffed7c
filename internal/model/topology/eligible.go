package topology

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
)

// Eligible returns the nodes that could take the pod on a good day: they match its node selector, its required node
// affinity and the allowedTopologies of each of its storage classes, and it tolerates their lasting taints.
func (f *Fleet) Eligible(pod *v1.Pod, allowedTopologies [][]v1.TopologySelectorTerm) *NodeSet {
	var required *v1.NodeSelector
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		required = affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	// The question must have all that the answer depends on.
	question := []any{pod.Spec.NodeSelector, required, pod.Spec.Tolerations, allowedTopologies}
	return f.cached(question, func() *NodeSet {
		return f.scan(f.Admitting(pod, allowedTopologies))
	})
}

// Admitting returns the test that Eligible puts to each node. It can be put to one that is not in the fleet.
func (f *Fleet) Admitting(pod *v1.Pod, allowedTopologies [][]v1.TopologySelectorTerm) func(*v1.Node) bool {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	return func(node *v1.Node) bool {
		// A selector that does not parse matches no node, as in the NodeAffinity plugin.
		selected, _ := affinity.Match(node)
		return selected && inAllowedTopologies(node, allowedTopologies) && f.ToleratesLasting(pod, node)
	}
}

func inAllowedTopologies(node *v1.Node, allowedTopologies [][]v1.TopologySelectorTerm) bool {
	for _, terms := range allowedTopologies {
		if !v1helper.MatchTopologySelectorTerms(terms, labels.Set(node.Labels)) {
			return false
		}
	}
	return true
}

// ToleratesLasting reports whether a pod tolerates the taints that say what a node is for.
func (f *Fleet) ToleratesLasting(pod *v1.Pod, node *v1.Node) bool {
	return len(Untolerated(pod, f.taints.lasting(node))) == 0
}

func (f *Fleet) scan(matches func(*v1.Node) bool) *NodeSet {
	var nodes []int
	for i, node := range f.nodes {
		if matches(node) {
			nodes = append(nodes, i)
		}
	}
	return SetOf(nodes...)
}

// cached returns the set that build made for an equal question.
func (f *Fleet) cached(question any, build func() *NodeSet) *NodeSet {
	encoded, err := json.Marshal(question)
	if err != nil {
		return build()
	}
	if set, ok := f.sets.Get(string(encoded)); ok {
		return set.(*NodeSet)
	}
	set := build()
	f.sets.Add(string(encoded), set)
	return set
}
