package topology

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
)

// passingTaints are the prefixes of taints that say how a node is today, not what it is for. They come from
// Kubernetes itself, from autoscalers, and from storage drivers that are still starting.
var passingTaints = []string{
	"node.kubernetes.io/",
	"node.cloudprovider.kubernetes.io/",
	"ToBeDeletedByClusterAutoscaler",
	"DeletionCandidateOfClusterAutoscaler",
	"ignore-taint.cluster-autoscaler.kubernetes.io/",
	"startup-taint.cluster-autoscaler.kubernetes.io/",
	"status-taint.cluster-autoscaler.kubernetes.io/",
	"karpenter.sh/disrupt",
	"karpenter.sh/unregistered",
}

func lastingTaints(node *v1.Node) []v1.Taint {
	var lasting []v1.Taint
	for _, taint := range node.Spec.Taints {
		passing := slices.ContainsFunc(passingTaints, func(p string) bool { return strings.HasPrefix(taint.Key, p) })
		if !passing && taint.Effect != v1.TaintEffectPreferNoSchedule {
			lasting = append(lasting, taint)
		}
	}
	return lasting
}

// Eligible returns the nodes that could take the pod on a good day: they match its node selector, its required node
// affinity and the allowedTopologies of each of its storage classes, and it tolerates their lasting taints.
func (f *Fleet) Eligible(pod *v1.Pod, allowedTopologies [][]v1.TopologySelectorTerm) *NodeSet {
	var required *v1.NodeSelector
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		required = affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return f.cached([]any{pod.Spec.NodeSelector, required, pod.Spec.Tolerations, allowedTopologies}, func() *NodeSet {
		affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
		return f.scan(func(node *v1.Node) bool {
			// A selector that does not parse matches no node, as in the NodeAffinity plugin.
			if ok, _ := affinity.Match(node); !ok {
				return false
			}
			for _, terms := range allowedTopologies {
				if !v1helper.MatchTopologySelectorTerms(terms, labels.Set(node.Labels)) {
					return false
				}
			}
			// The API server admits the comparison operators only where their feature gate is on.
			_, untolerated := corev1helpers.FindMatchingUntoleratedTaint(
				klog.Background(), lastingTaints(node), pod.Spec.Tolerations, nil, true)
			return !untolerated
		})
	})
}

// Matching returns the nodes that match a volume's node affinity.
func (f *Fleet) Matching(selector *v1.NodeSelector) *NodeSet {
	// A local volume names one node. It is found in the index, and would only crowd the cache.
	if terms := selector.NodeSelectorTerms; len(terms) == 1 && len(terms[0].MatchFields) == 0 {
		for _, req := range terms[0].MatchExpressions {
			if req.Operator != v1.NodeSelectorOpIn || len(req.Values) != 1 {
				continue
			}
			if nodes := f.labelled(req.Key).byValue[req.Values[0]]; len(nodes) <= 1 {
				if len(terms[0].MatchExpressions) == 1 {
					return SetOf(nodes...)
				}
				matches := matcher(selector)
				return SetOf(nodes...).Where(func(node int) bool { return matches(f.nodes[node]) })
			}
		}
	}
	return f.cached(selector, func() *NodeSet { return f.scan(matcher(selector)) })
}

func matcher(selector *v1.NodeSelector) func(*v1.Node) bool {
	compiled := nodeaffinity.NewLazyErrorNodeSelector(selector)
	return func(node *v1.Node) bool {
		ok, _ := compiled.Match(node) // A term that does not parse matches no node.
		return ok
	}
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
