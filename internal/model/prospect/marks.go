package prospect

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// OwnMarksKey is the annotation that lists, with commas, the keys of those autoscalers' annotations on an object which Berth
// has set. They are no sign of an autoscaler.
const OwnMarksKey = "berth.dev/protects"

// OwnMarks returns the keys that [OwnMarksKey] lists.
func OwnMarks(annotations map[string]string) []string {
	return strings.FieldsFunc(annotations[OwnMarksKey], func(r rune) bool { return r == ',' })
}

// Marks are what autoscalers have left on nodes.
type Marks struct {
	// Pools counts the nodes that name each of Karpenter's NodePools. An empty name is for those with another of its marks.
	Pools             map[string]int
	ClusterAutoscaler bool
}

// Add adds the marks of one node.
func (m *Marks) Add(node *v1.Node) {
	if hasKey(node, "karpenter.sh/") {
		if m.Pools == nil {
			m.Pools = map[string]int{}
		}
		m.Pools[PoolOf(node)]++
	}
	if hasKey(node, "cluster-autoscaler.kubernetes.io/", "OfClusterAutoscaler", "ByClusterAutoscaler") {
		m.ClusterAutoscaler = true
	}
}

// MarksDiffer reports whether two versions of a node bear different marks.
func MarksDiffer(before, after *v1.Node) bool {
	var old, current Marks
	old.Add(before)
	current.Add(after)
	return old.ClusterAutoscaler != current.ClusterAutoscaler || !maps.Equal(old.Pools, current.Pools)
}

// hasKey reports whether the key of one of a node's labels, annotations or taints contains one of the parts.
func hasKey(node *v1.Node, parts ...string) bool {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(node.Labels)), maps.Keys(node.Annotations))
	for _, taint := range node.Spec.Taints {
		keys = append(keys, taint.Key)
	}
	own := OwnMarks(node.Annotations)
	return slices.ContainsFunc(keys, func(key string) bool {
		hasPart := slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(key, part) })
		return hasPart && !slices.Contains(own, key)
	})
}
