package storage

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/topology"
)

// Sites returns the labels of each place where a volume takes space. A driver may publish a pool under more labels than its
// volumes name, so they are taken from the nodes that the volume reaches. A volume with replicas on several nodes has a site
// on each.
//
// madeFor is the node that the volume was made for, or nil. It stands for the others where a volume reaches a zone, or every
// node. Where no node tells, a site has only the labels that the volume names. There is always at least one.
func Sites(pv *v1.PersistentVolume, madeFor *v1.Node, fleet *topology.Fleet) []map[string]string {
	terms := affinityTerms(pv)
	if len(terms) == 0 && madeFor != nil {
		return []map[string]string{madeFor.Labels}
	}
	if len(terms) == 0 {
		return []map[string]string{{}}
	}
	var sites []map[string]string
	for _, term := range terms {
		sites = append(sites, sitesOfTerm(term, madeFor, fleet)...)
	}
	return sites
}

func sitesOfTerm(term v1.NodeSelectorTerm, madeFor *v1.Node, fleet *topology.Fleet) []map[string]string {
	nodes := fleet.Matching(&v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term}})
	if nodes.Len() == 0 {
		return []map[string]string{requiredByTerm(term)}
	}
	listsNodes := slices.ContainsFunc(term.MatchExpressions, func(req v1.NodeSelectorRequirement) bool {
		return req.Operator == v1.NodeSelectorOpIn && fleet.NamesNode(req.Key)
	})
	if listsNodes {
		var sites []map[string]string
		for node := range nodes.All() {
			sites = append(sites, fleet.Node(node).Labels)
		}
		return sites
	}
	if madeFor != nil {
		if node, known := fleet.Index(madeFor.Name); known && nodes.Has(node) {
			return []map[string]string{madeFor.Labels}
		}
	}
	return []map[string]string{commonLabels(nodes, fleet)}
}

// commonLabels returns the labels that all of some nodes have. There must be at least one.
func commonLabels(nodes *topology.NodeSet, fleet *topology.Fleet) map[string]string {
	common := maps.Clone(fleet.Node(nodes.First()).Labels)
	for node := range nodes.All() {
		labels := fleet.Node(node).Labels
		maps.DeleteFunc(common, func(key, value string) bool { return labels[key] != value })
	}
	return common
}

func requiredByTerm(term v1.NodeSelectorTerm) map[string]string {
	required := map[string]string{}
	for _, req := range term.MatchExpressions {
		if req.Operator == v1.NodeSelectorOpIn && len(req.Values) == 1 {
			required[req.Key] = req.Values[0]
		}
	}
	return required
}

// RequiredByVolume returns labels that every node within a volume's reach has. Terms are alternatives, so a volume with
// several requires none.
func RequiredByVolume(pv *v1.PersistentVolume) map[string]string {
	terms := affinityTerms(pv)
	if len(terms) != 1 {
		return nil
	}
	return requiredByTerm(terms[0])
}

// RequiredBySelector returns labels that every node that matches a selector has.
func RequiredBySelector(selector *metav1.LabelSelector) map[string]string {
	required := map[string]string{}
	maps.Copy(required, selector.MatchLabels)
	for _, req := range selector.MatchExpressions {
		if req.Operator == metav1.LabelSelectorOpIn && len(req.Values) == 1 {
			required[req.Key] = req.Values[0]
		}
	}
	return required
}

func affinityTerms(pv *v1.PersistentVolume) []v1.NodeSelectorTerm {
	affinity := pv.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil {
		return nil
	}
	return affinity.Required.NodeSelectorTerms
}
