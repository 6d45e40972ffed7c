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
	copies := p.copiesOf(g)
	marks := p.index.Recognisers.BootstrapKeys(g.Pod.Labels)
	for _, key := range g.Database.Shape.BootstrapLabels {
		if !slices.Contains(marks, key) {
			marks = append(marks, key)
		}
	}
	for _, candidate := range candidates(g) {
		for _, key := range marks {
			absent := metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpDoesNotExist}
			candidate.MatchExpressions = append(candidate.MatchExpressions, absent)
		}
		if picksAll(candidate, copies) && !p.picksStranger(candidate, g) {
			return candidate
		}
	}
	return nil
}

// copiesOf returns the pods of a group's members, but for those that only bootstrap one.
func (p *planner) copiesOf(g *verdict.Group) []*v1.Pod {
	var pods []*v1.Pod
	for _, member := range g.Database.Members {
		if member.Groups.Has(g.Index) && member.Pod != nil && !p.index.Bootstraps(g.Database, member.Pod) {
			pods = append(pods, member.Pod)
		}
	}
	return pods
}

// picksAll reports whether a selector is valid, and matches each of the pods.
func picksAll(candidate *metav1.LabelSelector, pods []*v1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(candidate)
	if err != nil {
		return false
	}
	missed := func(pod *v1.Pod) bool { return !selector.Matches(labels.Set(pod.Labels)) }
	return !slices.ContainsFunc(pods, missed)
}

// picksStranger reports whether a selector matches a pod outside a group that a budget could count as healthy. It counts
// neither a template nor a pod that is terminating.
func (p *planner) picksStranger(candidate *metav1.LabelSelector, g *verdict.Group) bool {
	for _, pod := range p.pods.matching(candidate) {
		if isTemplate(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		id, isMember := p.index.Identify(pod)
		inGroup := isMember && id.Key == g.Database.Key && id.Groups.Has(g.Index)
		if !inGroup {
			return true
		}
	}
	return false
}

// candidates returns the selectors that follow from how a group was found, plainest first. The caller may change them.
func candidates(g *verdict.Group) []*metav1.LabelSelector {
	switch g.Database.Key.Kind {
	case group.KindStatefulSet:
		return setCandidates(g.Database)
	case group.KindLabel:
		return []*metav1.LabelSelector{{MatchLabels: map[string]string{berth.LabelGroup: g.Database.Key.Name}}}
	case group.KindOwner, group.KindClaims:
		return nil
	default:
		return recogniserCandidates(g)
	}
}

// setCandidates returns a StatefulSet's selector, and that with the names of its pods for when it matches others too.
func setCandidates(db *group.Database) []*metav1.LabelSelector {
	var set *appsv1.StatefulSet
	var podNames []string
	for _, member := range db.Members {
		podNames = append(podNames, member.PodName())
		if member.StatefulSet() != nil {
			set = member.StatefulSet()
		}
	}
	if set == nil || set.Spec.Selector == nil {
		return nil
	}
	byName := set.Spec.Selector.DeepCopy()
	byName.MatchExpressions = append(byName.MatchExpressions, metav1.LabelSelectorRequirement{
		Key:      appsv1.StatefulSetPodNameLabel,
		Operator: metav1.LabelSelectorOpIn,
		Values:   podNames,
	})
	return []*metav1.LabelSelector{set.Spec.Selector.DeepCopy(), byName}
}

// recogniserCandidates passes over the selectors that a budget cannot express, since it has fewer operators.
func recogniserCandidates(g *verdict.Group) (found []*metav1.LabelSelector) {
	for _, selector := range g.Database.Recogniser.Selectors(g.Index, g.Pod.Labels) {
		parsed, err := metav1.ParseToLabelSelector(withoutNotEquals(selector).String())
		if err == nil {
			found = append(found, parsed)
		}
	}
	return found
}

// withoutNotEquals writes each "a!=b" as "a notin (b)".
func withoutNotEquals(selector labels.Selector) labels.Selector {
	requirements, _ := selector.Requirements()
	requirements = slices.Clone(requirements)
	for i, r := range requirements {
		if r.Operator() == selection.NotEquals {
			notIn, _ := labels.NewRequirement(r.Key(), selection.NotIn, r.ValuesUnsorted()) // Its key and value are valid.
			requirements[i] = *notIn
		}
	}
	return labels.NewSelector().Add(requirements...)
}
