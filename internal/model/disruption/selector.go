package disruption

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// selector returns one that picks all of a group's pods and no others, or nil. Any other pod would count as a healthy
// member, and so would a bootstrap pod, which is Ready while it runs and holds no copy.
func (p *planner) selector(g *verdict.Group) *metav1.LabelSelector {
	var members []*v1.Pod
	for _, m := range g.Database.Members {
		if m.Groups.Has(g.Index) && m.Pod != nil && !p.index.Bootstraps(m.Pod) {
			members = append(members, m.Pod)
		}
	}
	stranger := func(pod *v1.Pod) bool {
		id, ok := p.index.Identify(pod)
		return pod.UID != "" && pod.DeletionTimestamp == nil && (!ok || id.Key != g.Database.Key || !id.Groups.Has(g.Index))
	}
	for _, candidate := range candidates(g) {
		for _, key := range p.index.Recognisers.BootstrapKeys(g.Pod.Labels) {
			absent := metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpDoesNotExist}
			candidate.MatchExpressions = append(candidate.MatchExpressions, absent)
		}
		selector, err := metav1.LabelSelectorAsSelector(candidate)
		if err == nil && !slices.ContainsFunc(members, func(pod *v1.Pod) bool { return !selector.Matches(labels.Set(pod.Labels)) }) &&
			!slices.ContainsFunc(p.pods.matching(candidate), stranger) {
			return candidate
		}
	}
	return nil
}

// candidates returns the selectors that follow from how a group was found, plainest first.
func candidates(g *verdict.Group) (found []*metav1.LabelSelector) {
	switch db := g.Database; db.Key.Kind {
	case group.KindStatefulSet:
		return setCandidates(db)
	case group.KindLabel:
		found = append(found, &metav1.LabelSelector{MatchLabels: map[string]string{berth.LabelGroup: db.Key.Name}})
	default:
		for _, selector := range db.Recogniser.Selectors(g.Index, g.Pod.Labels) {
			// A budget's selector has fewer operators than a recogniser's.
			if parsed, err := metav1.ParseToLabelSelector(selector.String()); err == nil {
				found = append(found, parsed)
			}
		}
	}
	return found
}

// setCandidates returns a StatefulSet's selector, and that with the names of its pods for when it matches others too.
func setCandidates(db *group.Database) []*metav1.LabelSelector {
	var set *appsv1.StatefulSet
	names := metav1.LabelSelectorRequirement{Key: appsv1.StatefulSetPodNameLabel, Operator: metav1.LabelSelectorOpIn}
	for _, m := range db.Members {
		if names.Values = append(names.Values, m.PodName()); m.StatefulSet() != nil {
			set = m.StatefulSet()
		}
	}
	if set == nil || set.Spec.Selector == nil {
		return nil
	}
	byName := set.Spec.Selector.DeepCopy()
	byName.MatchExpressions = append(byName.MatchExpressions, names)
	return []*metav1.LabelSelector{set.Spec.Selector.DeepCopy(), byName}
}

// podIndex finds the pods that a selector matches without a pass over the namespace for each.
type podIndex struct {
	all     []*v1.Pod
	byLabel map[[2]string][]*v1.Pod
}

func newPodIndex(pods []*v1.Pod) podIndex {
	index := podIndex{pods, map[[2]string][]*v1.Pod{}}
	for _, pod := range pods {
		for key, value := range pod.Labels {
			index.byLabel[[2]string{key, value}] = append(index.byLabel[[2]string{key, value}], pod)
		}
	}
	return index
}

// matching takes a selector that does not parse to match nothing, as an eviction does.
func (index podIndex) matching(labelSelector *metav1.LabelSelector) (found []*v1.Pod) {
	selector, err := metav1.LabelSelectorAsSelector(labelSelector)
	if err != nil {
		return nil
	}
	fewest := index.all
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if values := r.ValuesUnsorted(); len(values) == 1 && r.Operator() != selection.NotIn {
			if pods := index.byLabel[[2]string{r.Key(), values[0]}]; len(pods) < len(fewest) {
				fewest = pods
			}
		}
	}
	for _, pod := range fewest {
		if selector.Matches(labels.Set(pod.Labels)) {
			found = append(found, pod)
		}
	}
	return found
}
