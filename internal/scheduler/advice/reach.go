package advice

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/topology"
)

// zoneSeparator is between the zones in the label of a regional disk.
const zoneSeparator = "__"

// whereabouts returns what the volume of a claim asks of a node: its affinity, or else its zone label. It is only for naming
// labels. Whether a node reaches a volume is for the filters to say.
func (a *Advisor) whereabouts(claim *v1.PersistentVolumeClaim) []term {
	pv := a.State.Objects.Volume(claim.Spec.VolumeName)
	if pv == nil {
		return nil
	}
	if pv.Spec.NodeAffinity != nil {
		return termsOf(pv.Spec.NodeAffinity.Required)
	}
	for _, key := range []string{v1.LabelTopologyZone, v1.LabelFailureDomainBetaZone} {
		if zones := pv.Labels[key]; zones != "" {
			return []term{{oneOf(v1.LabelTopologyZone, strings.Split(zones, zoneSeparator)...)}}
		}
	}
	return nil
}

// unregistered returns the labels of a volume that a node lacks although it is there: it has their values as its name or
// under other keys, as a new node has its zone before its driver has registered. It is empty for any other node.
func unregistered(node *v1.Node, terms []term) []refusal.Label {
	for _, t := range terms {
		unmet := unmetOf(node, t)
		var lacking []refusal.Label
		for _, label := range unmet {
			if _, has := node.Labels[label.Key]; has || label.Operator != v1.NodeSelectorOpIn {
				break
			}
			if i := slices.IndexFunc(label.Values, func(value string) bool { return isCalled(node, value) }); i >= 0 {
				lacking = append(lacking, oneOf(label.Key, label.Values[i]))
			}
		}
		if len(lacking) == len(unmet) {
			return lacking
		}
	}
	return nil
}

func isCalled(node *v1.Node, value string) bool {
	for _, own := range node.Labels {
		if own == value {
			return true
		}
	}
	return node.Name == value
}

// nodesAtData returns the nodes that reach the pod's volumes, or that would once their driver has registered. If its volumes
// are in different places, they are the nodes of the first.
func (a *Advisor) nodesAtData(pin group.Pin) *topology.NodeSet {
	if pin.Nodes.Len() == 1 && !a.newNodeReachesData() {
		return pin.Nodes
	}
	var nodes *topology.NodeSet
	confined := false
	for _, claim := range a.claims {
		own := a.pinOf(claim)
		if !own.Pinned() || claim.Spec.VolumeName == "" {
			continue
		}
		reach := a.withUnregistered(own.Nodes, a.whereabouts(claim))
		both := reach.Intersect(nodes)
		switch {
		case !confined || reach.Len() == 0:
			nodes = reach
		case both.Len() > 0:
			nodes = both
		}
		confined = true
	}
	if !confined {
		return pin.Nodes
	}
	return nodes
}

func (a *Advisor) withUnregistered(reach *topology.NodeSet, terms []term) *topology.NodeSet {
	nodes := slices.Collect(reach.All())
	for index := range a.fleet.Existing() {
		if node := a.fleet.Node(index); !reach.Has(index) && lacksAnyKey(node, terms) && len(unregistered(node, terms)) > 0 {
			nodes = append(nodes, index)
		}
	}
	return topology.SetOf(nodes...)
}

// lacksAnyKey rules out most nodes for unregistered, and allocates nothing.
func lacksAnyKey(node *v1.Node, terms []term) bool {
	return slices.ContainsFunc(terms, func(t term) bool {
		return slices.ContainsFunc(t, func(label refusal.Label) bool { return node.Labels[label.Key] == "" })
	})
}

// newNodeReachesData reports whether no claim ties the pod to nodes by their names.
func (a *Advisor) newNodeReachesData() bool {
	for _, claim := range a.claims {
		if claim.Spec.VolumeName == "" && !storage.Unplaced(claim) {
			return false
		}
	}
	return !slices.ContainsFunc(a.dataLabels(), func(label refusal.Label) bool { return a.fleet.NamesNode(label.Key) })
}

// dataLabels returns labels with which a node reaches all the pod's volumes.
func (a *Advisor) dataLabels() []refusal.Label {
	var labels []refusal.Label
	for _, claim := range a.claims {
		if terms := a.whereabouts(claim); len(terms) > 0 {
			labels = withLabels(labels, terms[0])
		}
	}
	return labels
}

// unreachedVolumes names the labels of each volume that no node reaches.
func (a *Advisor) unreachedVolumes() []refusal.Refusal {
	var faults []refusal.Refusal
	for _, claim := range a.claims {
		pin := a.pinOf(claim)
		terms := a.whereabouts(claim)
		if pin.Pinned() && pin.Nodes.Len() == 0 && len(terms) > 0 {
			faults = append(faults, refusal.DataUnreachable{Claim: claim.Name, Labels: terms[0]})
		}
	}
	return faults
}
