package check

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

func (c *checker) topology() {
	if len(c.Nodes) == 0 {
		c.report(Warning, "the cluster has no nodes")
		return
	}
	fleet, effective := topology.NewFleet(c.Nodes), policy.Resolve(nil, c.DefaultPolicy, policy.Operator{}, nil)
	tree := fleet.Tree(effective.Levels)
	var counts []string
	for level, key := range tree.Levels {
		name, domains := topology.LevelName(key), 0
		for _, d := range tree.Domains {
			if d.Level == level && d.Value != "" {
				domains++
			}
		}
		var unlabelled []string
		for node := range fleet.Len() {
			if tree.Leaf(node).At(level).Value == "" {
				unlabelled = append(unlabelled, fleet.Node(node).Name)
			}
		}
		switch {
		case domains == 0 && key == effective.Survive:
			c.report(Failed, "defaultPolicy says to survive %s, and no node has that label, so every member would wait; label the nodes", key)
		case domains == 0 && (key == v1.LabelTopologyZone || c.DefaultPolicy.Levels != nil):
			c.report(Warning, "no node has the label %s, so no group is kept from sharing a %s; label the nodes", key, name)
		case domains > 0 && len(unlabelled) > 0:
			c.report(Warning, "%d of %d nodes lack the label %s, so their %s is not known; label %s", len(unlabelled), fleet.Len(), key,
				name, text.List(unlabelled, "and"))
		case domains == 1:
			counts = append(counts, "1 "+name)
		case domains > 1:
			counts = append(counts, fmt.Sprintf("%d %ss", domains, name))
		}
	}
	c.otherwise("%s, with no label missing", strings.Join(counts, ", "))
}

// autoscalerMarks are the starts of label, annotation and taint keys that autoscalers leave on nodes.
var autoscalerMarks = []string{
	"karpenter.sh/", "cluster-autoscaler.kubernetes.io/", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
}

// autoscalerSign returns a sign that nodes come on demand, or "".
func (c *checker) autoscalerSign() string {
	for _, node := range c.Nodes {
		var keys []string
		for _, taint := range node.Spec.Taints {
			keys = append(keys, taint.Key)
		}
		for _, pairs := range []map[string]string{node.Labels, node.Annotations} {
			for key := range pairs {
				keys = append(keys, key)
			}
		}
		slices.Sort(keys)
		for _, key := range keys {
			if slices.ContainsFunc(autoscalerMarks, func(mark string) bool { return strings.HasPrefix(key, mark) }) {
				return "node " + node.Name + " has " + key
			}
		}
	}
	names := func(name string) bool {
		return strings.Contains(name, "cluster-autoscaler") || strings.HasPrefix(name, "karpenter")
	}
	for _, pod := range c.Pods {
		if names(pod.Name) {
			return "there is a pod " + pod.Namespace + "/" + pod.Name
		}
	}
	for _, lease := range c.leases() {
		if names(lease.Name) {
			return "there is a lease " + lease.Namespace + "/" + lease.Name
		}
	}
	return ""
}

func (c *checker) autoscaler() {
	var covered, bare []string
	for _, p := range c.Policies {
		switch {
		case policy.Compile(p).Err != nil:
		case p.Spec.Survive != "":
			covered = append(covered, p.Namespace+"/"+p.Name)
		default:
			bare = append(bare, p.Namespace+"/"+p.Name)
		}
	}
	switch sign := c.autoscalerSign(); {
	case sign == "":
		c.report(OK, "no sign of one; if nodes come on demand all the same, set survive in defaultPolicy")
	case c.DefaultPolicy.Survive != "" && len(bare) > 0:
		c.report(Warning, "nodes seem to come on demand (%s), and PlacementPolicy %s takes the place of defaultPolicy without survive, "+
			"so its groups would settle for the nodes that exist; set survive: %s there",
			sign, text.List(bare, "and"), c.DefaultPolicy.Survive)
	case c.DefaultPolicy.Survive != "":
		if !c.lacking(snapshot.Policies) {
			c.report(OK, "%s, and defaultPolicy says to survive %s", sign, c.DefaultPolicy.Survive)
		}
	default:
		only := ""
		if len(covered) > 0 {
			only = " outside PlacementPolicy " + text.List(covered, "and")
		}
		c.report(Warning, "nodes seem to come on demand (%s), and survive is not set%s, so a group would settle for the nodes "+
			"that exist; set survive: %s in defaultPolicy", sign, only, v1.LabelTopologyZone)
	}
}
