package check

import (
	"fmt"
	"maps"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/internal/model/measured"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// agentFigures looks for nodes that take no new volume of a measured class, because its figure there is not current.
func (c *checker) agentFigures(class *storagev1.StorageClass) {
	figures := map[string]*measured.Figure{}
	for _, object := range c.JudgeableCapacities() {
		figure := measured.FigureIn(object)
		if figure != nil && figure.Class == class.Name {
			figures[figure.Node] = figure
		}
	}
	if len(figures) == 0 {
		c.report(Unknown, "storage class %s: berth-agent's pods could not be read, so its figures may be old", class.Name)
		return
	}

	ready := c.ReadyAgents()
	running := map[string]bool{}
	for agent := range ready {
		running[agent.Node] = true
	}
	nodesByCause := map[string][]string{}
	for _, node := range c.Nodes {
		var cause string
		switch figure := figures[node.Name]; {
		case !topology.Ready(node):
			continue
		case figure == nil && running[node.Name]:
			cause = leftOver(figures)
		case figure == nil:
			cause = "berth-agent has published nothing there; see whether its pod runs, and agent.nodeSelector in the chart"
		case !ready.Has(figure.Agent):
			cause = "berth-agent is not ready there, so its last figure may be old; see its log in namespace " + figure.Namespace
		case figure.Problem != "":
			cause = figure.Problem
		default:
			continue
		}
		nodesByCause[cause] = append(nodesByCause[cause], node.Name)
	}
	for _, cause := range slices.Sorted(maps.Keys(nodesByCause)) {
		nodes := slices.Sorted(slices.Values(nodesByCause[cause]))
		c.report(Warning, "storage class %s gets no new volume on node %s: %s", class.Name, text.List(nodes, "and"), cause)
	}
}

// leftOver explains why a ready agent publishes nothing for a class that counts as measured. An agent that has stopped cannot
// withdraw its figure when the others are told to leave the class out.
func leftOver(figures map[string]*measured.Figure) string {
	nodes := slices.Sorted(maps.Keys(figures))
	first := figures[nodes[0]]
	return fmt.Sprintf("berth-agent leaves the class out there, but node %s has a figure for it; if that is left over, run "+
		"kubectl delete csistoragecapacities -n %s -l %s=%s", text.List(nodes, "and"), first.Namespace, berth.LabelMeasuredOn, first.Hostname)
}
