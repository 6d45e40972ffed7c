package storage

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Site returns the labels of the place where a volume is, as far as its node affinity tells. Where the affinity has
// several terms, the first stands for all.
func Site(pv *v1.PersistentVolume) map[string]string {
	site := map[string]string{}
	terms := affinityTerms(pv)
	if len(terms) == 0 {
		return site
	}
	for _, req := range terms[0].MatchExpressions {
		if req.Operator == v1.NodeSelectorOpIn && len(req.Values) == 1 {
			site[req.Key] = req.Values[0]
		}
	}
	return site
}

// RequiredByVolume returns labels that every node within a volume's reach has. Terms are alternatives, so a volume with
// several requires none.
func RequiredByVolume(pv *v1.PersistentVolume) map[string]string {
	if len(affinityTerms(pv)) != 1 {
		return nil
	}
	return Site(pv)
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
