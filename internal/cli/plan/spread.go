package plan

import (
	"cmp"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/simulate"
)

// unlabelled is shown as the domain of a node that lacks the level's label.
const unlabelled = "<none>"

// countSpread fills in Level, Spread and each pod's Domain. The level is the widest at which the nodes that the given pod
// may use differ. It does nothing for a pod that is no member.
func (w *Workload) countSpread(sim *simulate.Simulation, pod *v1.Pod) {
	cluster := sim.Cluster
	id, isMember := cluster.Identify(pod)
	if !isMember {
		return
	}
	fleet := cluster.Fleet()
	db := cluster.Resolve(id.Key, nil, fleet)
	tree := fleet.Tree(sim.State.Profiles.Policy(db, pod).Levels)
	claims, _ := cluster.ClaimsOf(pod) // Those that exist will do.
	eligible := problem.NewEligibility(fleet, cluster).Of(group.Model{Pod: pod, Claims: claims})
	level := widestSplit(tree, eligible)

	// domainOf returns "" for a node that does not exist, and so for a pod that has none.
	domainOf := func(nodeName string) string {
		node, exists := fleet.Index(nodeName)
		if !exists {
			return ""
		}
		return cmp.Or(tree.Leaf(node).At(level).Value, unlabelled)
	}
	for i := range w.Pods {
		w.Pods[i].Domain = domainOf(w.Pods[i].Node)
	}

	spread := map[string]int{}
	for _, member := range db.Members {
		if member.Pod == nil {
			continue
		}
		if domain := domainOf(sim.NodeOf(member.Pod)); domain != "" {
			spread[domain]++
		}
	}
	if len(spread) > 0 {
		w.Level = tree.Levels[level]
		w.Spread = spread
	}
}

// widestSplit returns the widest level at which the nodes are not all in one domain, or else the narrowest level.
func widestSplit(tree *topology.Tree, nodes *topology.NodeSet) int {
	narrowest := len(tree.Levels) - 1
	for level := range narrowest {
		for node := range nodes.All() {
			if tree.Leaf(node).At(level) != tree.Leaf(nodes.First()).At(level) {
				return level
			}
		}
	}
	return narrowest
}
