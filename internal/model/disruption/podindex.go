package disruption

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// podIndex finds the pods that a selector matches without a pass over the namespace for each.
type podIndex struct {
	all     []*v1.Pod
	byLabel map[label][]*v1.Pod
}

type label struct {
	key   string
	value string
}

func newPodIndex(pods []*v1.Pod) podIndex {
	byLabel := map[label][]*v1.Pod{}
	for _, pod := range pods {
		for key, value := range pod.Labels {
			l := label{key: key, value: value}
			byLabel[l] = append(byLabel[l], pod)
		}
	}
	return podIndex{all: pods, byLabel: byLabel}
}

// matching takes a selector that does not parse to match nothing, as an eviction does.
func (index podIndex) matching(labelSelector *metav1.LabelSelector) (found []*v1.Pod) {
	selector, err := metav1.LabelSelectorAsSelector(labelSelector)
	if err != nil {
		return nil
	}
	for _, pod := range index.shortlist(selector) {
		if selector.Matches(labels.Set(pod.Labels)) {
			found = append(found, pod)
		}
	}
	return found
}

// shortlist returns pods among which are all that a selector matches: those with the rarest label that it demands.
func (index podIndex) shortlist(selector labels.Selector) []*v1.Pod {
	fewest := index.all
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		values := requirement.ValuesUnsorted()
		demandsOneValue := len(values) == 1 && requirement.Operator() != selection.NotIn
		if !demandsOneValue {
			continue
		}
		pods := index.byLabel[label{key: requirement.Key(), value: values[0]}]
		if len(pods) < len(fewest) {
			fewest = pods
		}
	}
	return fewest
}
