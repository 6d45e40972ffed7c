package demand

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
)

// Term is requirements that a node must meet together.
type Term = []v1.NodeSelectorRequirement

// Selector is met by a node that meets any one of its terms. So one without terms is met by none.
type Selector []Term

// Anywhere returns the selector that every node meets.
func Anywhere() Selector { return Selector{nil} }

// In returns the requirement for one of some values.
func In(key string, values ...string) v1.NodeSelectorRequirement {
	return v1.NodeSelectorRequirement{Key: key, Operator: v1.NodeSelectorOpIn, Values: values}
}

// NotIn returns the requirement for none of some values.
func NotIn(key string, values ...string) v1.NodeSelectorRequirement {
	return v1.NodeSelectorRequirement{Key: key, Operator: v1.NodeSelectorOpNotIn, Values: values}
}

// ForNewNode returns what a node affinity, which may be nil, asks of a node that does not exist yet. Such a node is none that
// a term names, and it meets every requirement that only rules out names. Those must go, since Karpenter ignores a pod
// that has any.
func ForNewNode(affinity *v1.NodeSelector, namesNode func(key string) bool) Selector {
	if affinity == nil {
		return Anywhere()
	}
	var selector Selector
	for _, term := range affinity.NodeSelectorTerms {
		all := slices.Concat(term.MatchExpressions, term.MatchFields)
		needsAName := func(r v1.NodeSelectorRequirement) bool { return namesNode(r.Key) && r.Operator == v1.NodeSelectorOpIn }
		// An empty term matches no node.
		if len(all) == 0 || slices.ContainsFunc(all, needsAName) {
			continue
		}
		selector = append(selector, slices.DeleteFunc(all, func(r v1.NodeSelectorRequirement) bool { return namesNode(r.Key) }))
	}
	return selector
}

// AllOf returns a selector that is met only where all the given ones are. It drops the terms beyond [MostListed], and those
// that ask for two different values of one label.
func AllOf(selectors ...Selector) Selector {
	product := Anywhere()
	for _, selector := range selectors {
		var next Selector
		for _, first := range product {
			for _, second := range selector {
				both := slices.Concat(first, second)
				if len(next) < MostListed && !contradicts(both) {
					next = append(next, both)
				}
			}
		}
		product = next
	}
	return product
}

// contradicts reports whether the term lists the values of some label, and rules out each of them.
func contradicts(term Term) bool {
	return slices.ContainsFunc(term, func(r v1.NodeSelectorRequirement) bool {
		return r.Operator == v1.NodeSelectorOpIn && len(valuesLeft(term, r)) == 0
	})
}

// valuesLeft returns those of a requirement's values that the other lists of a term allow.
func valuesLeft(term Term, r v1.NodeSelectorRequirement) []string {
	return slices.DeleteFunc(slices.Clone(r.Values), func(value string) bool {
		return slices.ContainsFunc(term, func(other v1.NodeSelectorRequirement) bool {
			isListed := slices.Contains(other.Values, value)
			excludes := (other.Operator == v1.NodeSelectorOpIn && !isListed) || (other.Operator == v1.NodeSelectorOpNotIn && isListed)
			return other.Key == r.Key && excludes
		})
	})
}

// Affinity returns the selector as a pod's required node affinity. That is nil if every node meets it.
func (s Selector) Affinity() *v1.NodeSelector {
	affinity := &v1.NodeSelector{}
	for _, term := range s {
		if len(term) == 0 {
			return nil
		}
		affinity.NodeSelectorTerms = append(affinity.NodeSelectorTerms, v1.NodeSelectorTerm{MatchExpressions: term})
	}
	return affinity
}

// Where completes "a node ...", as in "in zone b or c". It is empty if every node meets the selector.
func (s Selector) Where() string {
	var places []string
	for _, term := range s {
		place := whereIs(term)
		if place == "" {
			return ""
		}
		if !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return text.List(places, "or")
}

func whereIs(term Term) string {
	var parts []string
	listed := map[string]bool{}
	for _, r := range term {
		if r.Operator == v1.NodeSelectorOpIn && !listed[r.Key] {
			listed[r.Key] = true
			parts = append(parts, "in "+topology.LevelName(r.Key)+" "+text.List(valuesLeft(term, r), "or"))
		}
	}
	for _, r := range term {
		if r.Operator == v1.NodeSelectorOpNotIn && !listed[r.Key] {
			level := topology.LevelName(r.Key)
			if len(r.Values) > 1 {
				level += "s"
			}
			parts = append(parts, "outside "+level+" "+text.List(r.Values, "and"))
		}
	}
	return strings.Join(parts, ", ")
}

// Matcher returns the test of whether a node meets the selector.
func (s Selector) Matcher() func(*v1.Node) bool {
	affinity := s.Affinity()
	if affinity == nil {
		return func(*v1.Node) bool { return true }
	}
	compiled := nodeaffinity.NewLazyErrorNodeSelector(affinity)
	return func(node *v1.Node) bool {
		matches, _ := compiled.Match(node) // A term that does not parse selects no node.
		return matches
	}
}
