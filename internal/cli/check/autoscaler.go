package check

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// autoscalerMarks are the starts of label, annotation and taint keys that autoscalers leave on nodes.
var autoscalerMarks = []string{
	"karpenter.sh/",
	"cluster-autoscaler.kubernetes.io/",
	"ToBeDeletedByClusterAutoscaler",
	"DeletionCandidateOfClusterAutoscaler",
}

// autoscaler looks for groups without survive on a cluster whose nodes come on demand. Such a group settles for the
// domains that have nodes, so no pod is left Pending, and the autoscaler never adds a node in the domain that it lacks.
func (c *checker) autoscaler() {
	sign := c.autoscalerSign()
	if sign == "" {
		c.report(OK, "no sign of one; if nodes come on demand all the same, set survive in defaultPolicy")
		return
	}
	withSurvive, withoutSurvive := c.policiesBySurvive()
	survive := policy.Resolve(nil, c.DefaultPolicy, policy.Operator{}, nil).Survive
	switch {
	case survive == "":
		outside := ""
		if len(withSurvive) > 0 {
			outside = " outside PlacementPolicy " + text.List(withSurvive, "and")
		}
		c.report(Warning, "nodes seem to come on demand (%s), and survive is not set%s, so a group would settle for the nodes "+
			"that exist; set survive: %s in defaultPolicy", sign, outside, v1.LabelTopologyZone)
	case len(withoutSurvive) > 0:
		c.report(Warning, "nodes seem to come on demand (%s), and PlacementPolicy %s has survive: None, "+
			"so its groups would settle for the nodes that exist; set survive: %s there", sign, text.List(withoutSurvive, "and"), survive)
	default:
		c.reportUnread(snapshot.Policies)
		c.otherwise("%s, and defaultPolicy says to survive %s", sign, survive)
	}
}

// policiesBySurvive names the policies that set survive, and those that unset it. It leaves out those that are not valid.
func (c *checker) policiesBySurvive() (with, without []string) {
	for _, stored := range c.Policies {
		if policy.Compile(stored).Err != nil {
			continue
		}
		name := stored.Namespace + "/" + stored.Name
		if stored.Spec.Survive == berth.SurviveNone {
			without = append(without, name)
		} else if stored.Spec.Survive != "" {
			with = append(with, name)
		}
	}
	return with, without
}

// autoscalerSign returns a sign that nodes come on demand, or "".
func (c *checker) autoscalerSign() string {
	for _, node := range c.Nodes {
		keys := keysOf(node)
		if i := slices.IndexFunc(keys, isAutoscalerMark); i >= 0 {
			return "node " + node.Name + " has " + keys[i]
		}
	}
	for _, pod := range c.Pods {
		if isAutoscalerName(pod.Name) {
			return "there is a pod " + pod.Namespace + "/" + pod.Name
		}
	}
	for _, lease := range c.leases() {
		if isAutoscalerName(lease.Name) {
			return "there is a lease " + lease.Namespace + "/" + lease.Name
		}
	}
	return ""
}

// keysOf returns the keys of a node's labels, annotations and taints, in order.
func keysOf(node *v1.Node) []string {
	keys := slices.Collect(maps.Keys(node.Labels))
	keys = slices.AppendSeq(keys, maps.Keys(node.Annotations))
	for _, taint := range node.Spec.Taints {
		keys = append(keys, taint.Key)
	}
	slices.Sort(keys)
	return keys
}

func isAutoscalerMark(key string) bool {
	return slices.ContainsFunc(autoscalerMarks, func(mark string) bool { return strings.HasPrefix(key, mark) })
}

func isAutoscalerName(name string) bool {
	return strings.Contains(name, "cluster-autoscaler") || strings.HasPrefix(name, "karpenter")
}
