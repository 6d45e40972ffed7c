package policy

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// selector is a label selector that is asked by a pod's labels. A labels.Selector walks all its requirements and values
// for each pod, so one tenant's huge policy would slow the scheduling of everybody's pods.
type selector struct {
	rules map[string]*rule
	// required counts the rules whose label must be there.
	required int
}

// rule is all that a selector asks of one label.
type rule struct {
	required  bool
	forbidden bool
	// allowed, unless it is nil, has the only values that will do. It is sorted, and so is excluded.
	allowed  []string
	excluded []string
}

// AsSelector returns upstream's form of a selector. nil selects everything.
func AsSelector(spec *berth.Selector) (labels.Selector, error) {
	return metav1.LabelSelectorAsSelector(labelSelector(spec))
}

// newSelector leaves the syntax to upstream.
func newSelector(spec *berth.Selector) (selector, error) {
	parsed, err := AsSelector(spec)
	if err != nil {
		return selector{}, err
	}
	requirements, _ := parsed.Requirements() // Only a nil selector gives none.

	s := selector{rules: map[string]*rule{}}
	for i := range requirements {
		key := requirements[i].Key()
		if s.rules[key] == nil {
			s.rules[key] = &rule{}
		}
		s.rules[key].add(&requirements[i])
	}
	for _, r := range s.rules {
		slices.Sort(r.excluded)
		if r.required {
			s.required++
		}
	}
	return s, nil
}

// labelSelector returns upstream's form of a selector, which may be nil. Its labels become expressions, in order, so that
// the same mistake is reported each time.
func labelSelector(spec *berth.Selector) *metav1.LabelSelector {
	converted := &metav1.LabelSelector{}
	if spec == nil {
		return converted
	}
	add := func(key string, operator metav1.LabelSelectorOperator, values ...berth.LabelValue) {
		requirement := metav1.LabelSelectorRequirement{Key: key, Operator: operator}
		for _, value := range values {
			requirement.Values = append(requirement.Values, string(value))
		}
		converted.MatchExpressions = append(converted.MatchExpressions, requirement)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.MatchLabels)) {
		add(key, metav1.LabelSelectorOpIn, spec.MatchLabels[key])
	}
	for _, expression := range spec.MatchExpressions {
		add(expression.Key, expression.Operator, expression.Values...)
	}
	return converted
}

// add narrows a rule by a requirement of a LabelSelector, which has only these four operators.
func (r *rule) add(requirement *labels.Requirement) {
	values := requirement.ValuesUnsorted()
	switch requirement.Operator() {
	case selection.In:
		values = slices.DeleteFunc(values, func(value string) bool { return !r.isAllowed(value) })
		slices.Sort(values)
		r.allowed = values
		r.required = true
	case selection.NotIn:
		r.excluded = append(r.excluded, values...)
	case selection.Exists:
		r.required = true
	default:
		r.forbidden = true
	}
}

func (r *rule) isAllowed(value string) bool { return r.allowed == nil || hasSorted(r.allowed, value) }

func (r *rule) accepts(value string) bool {
	return !r.forbidden && r.isAllowed(value) && !hasSorted(r.excluded, value)
}

func hasSorted(values []string, value string) bool {
	_, found := slices.BinarySearch(values, value)
	return found
}

func (s selector) empty() bool { return len(s.rules) == 0 }

// matches takes one step for each of the pod's labels.
func (s selector) matches(podLabels map[string]string) bool {
	found := 0
	for key, value := range podLabels {
		r := s.rules[key]
		if r == nil {
			continue
		}
		if !r.accepts(value) {
			return false
		}
		if r.required {
			found++
		}
	}
	return found == s.required
}
