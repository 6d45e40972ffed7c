package check

import (
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
)

// topology looks, at each level of the default policy, for nodes that lack the level's label.
func (c *checker) topology() {
	if len(c.Nodes) == 0 {
		c.report(Warning, "the cluster has no nodes")
		return
	}
	effective := policy.Resolve(nil, c.DefaultPolicy, policy.Operator{}, nil)
	fleet := topology.NewFleet(c.Nodes)
	tree := fleet.Tree(effective.Levels)
	var counts []string
	for level, key := range tree.Levels {
		domains := countDomains(tree, level)
		if domains == 0 {
			c.reportAbsentLevel(key, effective.Survive)
			continue
		}
		name := topology.LevelName(key)
		counts = append(counts, text.Count(domains, name))
		if unlabelled := unlabelledNodes(fleet, tree, level); len(unlabelled) > 0 {
			c.report(Warning, "%d of %d nodes lack the label %s, so their %s is not known; label %s",
				len(unlabelled), fleet.Len(), key, name, text.List(unlabelled, "and"))
		}
	}
	c.otherwise("%s, with no label missing", strings.Join(counts, ", "))
}

// reportAbsentLevel is for a label that no node has. Many clusters have no regions or racks, so it is a finding only for
// zones, and for the levels that the user has asked for.
func (c *checker) reportAbsentLevel(key, survive string) {
	switch {
	case key == survive:
		c.report(Failed, "defaultPolicy says to survive %s, and no node has that label, so every member would wait; label the nodes", key)
	case key == v1.LabelTopologyZone || c.DefaultPolicy.Levels != nil:
		c.report(Warning, "no node has the label %s, so no group is kept from sharing a %s; label the nodes", key, topology.LevelName(key))
	}
}

// countDomains counts the domains of a level that have a label.
func countDomains(tree *topology.Tree, level int) int {
	count := 0
	for _, domain := range tree.Domains {
		if domain.Level == level && domain.Value != "" {
			count++
		}
	}
	return count
}

func unlabelledNodes(fleet *topology.Fleet, tree *topology.Tree, level int) []string {
	var names []string
	for node := range fleet.Len() {
		if tree.Leaf(node).At(level).Value == "" {
			names = append(names, fleet.Node(node).Name)
		}
	}
	return names
}
