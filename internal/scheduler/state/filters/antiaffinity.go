package filters

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
)

// InterPodAffinity itself cannot be asked about a seat. It counts the snapshot's pods before it filters, and skips a cycle
// in which none of those matters. It would also let the seat's pod satisfy an affinity. So only its terms are used.

// AntiAffinity is the required anti-affinity of one pod.
type AntiAffinity struct {
	set   *Set
	terms []fwk.AffinityTerm
}

// AntiAffinity parses the terms of a pod in a namespace. The result keeps nobody away if the profile has disabled
// InterPodAffinity, or if a term does not parse, for which that plugin refuses the pod.
func (s *Set) AntiAffinity(namespace string, terms []v1.PodAffinityTerm) AntiAffinity {
	if s.Namespaces == nil || len(terms) == 0 {
		return AntiAffinity{}
	}
	parsed, _ := fwk.GetAffinityTerms(&v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}, terms)
	return AntiAffinity{set: s, terms: parsed}
}

// Against returns the topology keys by which a pod with the given namespace and labels must be in another domain.
func (a AntiAffinity) Against(namespace string, podLabels labels.Set) []string {
	var keys []string
	for i := range a.terms {
		term := &a.terms[i]
		if term.Selector.Matches(podLabels) && a.covers(term, namespace) {
			keys = append(keys, term.TopologyKey)
		}
	}
	return keys
}

func (a AntiAffinity) covers(term *fwk.AffinityTerm, name string) bool {
	if term.Namespaces.Has(name) {
		return true
	}
	var namespaceLabels labels.Set
	if namespace, err := a.set.Namespaces.Get(name); err == nil {
		namespaceLabels = namespace.Labels
	}
	return term.NamespaceSelector.Matches(namespaceLabels)
}
