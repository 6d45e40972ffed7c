package recognise

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// MarksPrimary reports whether the labels of a pod or a claim are those of a primary. It asks every recogniser, since a
// program such as Patroni writes the same label with or without an operator.
func (s Set) MarksPrimary(objectLabels map[string]string) bool {
	return slices.ContainsFunc(s, func(r *Recogniser) bool { return r.primary != nil && r.primary.Matches(labels.Set(objectLabels)) })
}
