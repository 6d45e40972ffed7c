package recognise

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// MarksPrimary reports whether the labels of a pod or a claim are those of a primary. The recognisers that know the object
// decide, since one database's word for a primary is another's for a mere role. If none does, any may, since a program such as
// Patroni writes the same label with or without an operator.
func (s Set) MarksPrimary(objectLabels map[string]string) bool {
	set := labels.Set(objectLabels)
	marks := func(r *Recogniser) bool { return r.primary != nil && r.primary.Matches(set) }
	knows := func(r *Recogniser) bool { return r.pods.Matches(set) }
	if !slices.ContainsFunc(s, marks) {
		return false
	}
	isStranger := !slices.ContainsFunc(s, knows)
	return isStranger || slices.ContainsFunc(s, func(r *Recogniser) bool { return knows(r) && marks(r) })
}
