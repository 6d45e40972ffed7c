package prospect

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// unnamed stands for a label value that no requirement mentions. It is no valid one, so it equals none.
const unnamed = "?"

// requirements must all hold of one node's labels.
type requirements = []v1.NodeSelectorRequirement

// template describes the nodes that a pool can make. They have any labels that meet its requirements.
type template struct {
	requirements requirements
	taints       []v1.Taint
}

// requiring returns the requirements for exactly these labels, in order.
func requiring(labels map[string]string) requirements {
	var all requirements
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		all = append(all, in(key, labels[key]))
	}
	return all
}

func in(key string, values ...string) v1.NodeSelectorRequirement {
	return v1.NodeSelectorRequirement{Key: key, Operator: v1.NodeSelectorOpIn, Values: values}
}

// IsZoneKey reports whether a label holds a node's zone, as Kubernetes' own do and those of zonal storage drivers.
func IsZoneKey(key string) bool { return strings.HasSuffix(key, "/zone") }

// listedZones returns the zones that the requirements list, in order.
func (t *template) listedZones() []string {
	zones := sets.New[string]()
	for _, r := range t.requirements {
		if IsZoneKey(r.Key) && r.Operator == v1.NodeSelectorOpIn {
			zones.Insert(r.Values...)
		}
	}
	return sets.List(zones)
}

// wishes is what a pod and its storage classes ask of a node. Each entry must be met, by any one of its alternatives.
type wishes [][]requirements

func wishesOf(pod *v1.Pod, allowedTopologies [][]v1.TopologySelectorTerm) wishes {
	all := wishes{{requiring(pod.Spec.NodeSelector)}}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			all = append(all, alternativesOf(required))
		}
	}
	for _, terms := range allowedTopologies {
		var alternatives []requirements
		for _, term := range terms {
			var one requirements
			for _, expression := range term.MatchLabelExpressions {
				one = append(one, in(expression.Key, expression.Values...))
			}
			alternatives = append(alternatives, one)
		}
		all = append(all, alternatives)
	}
	return all
}

func alternativesOf(selector *v1.NodeSelector) []requirements {
	var alternatives []requirements
	for _, term := range selector.NodeSelectorTerms {
		one := slices.Clone(term.MatchExpressions)
		// The only field is the name, which for a new node is as unforeseeable as its host name.
		for _, field := range term.MatchFields {
			field.Key = v1.LabelHostname
			one = append(one, field)
		}
		if len(one) > 0 {
			alternatives = append(alternatives, one)
		}
	}
	return alternatives
}

// zones returns every zone that the wishes mention.
func (w wishes) zones() sets.Set[string] {
	zones := sets.New[string]()
	for _, alternatives := range w {
		for _, r := range slices.Concat(alternatives...) {
			if IsZoneKey(r.Key) {
				zones.Insert(r.Values...)
			}
		}
	}
	return zones
}

// mostCombinations bounds the alternatives that are tried together, whose number is the product over a pod's classes.
const mostCombinations = 256

// meets reports whether the pool can make a node in a zone that meets the wishes.
func (t *template) meets(w wishes, zone string) bool {
	tries := 0
	var meetsRest func(chosen requirements, rest wishes) bool
	meetsRest = func(chosen requirements, rest wishes) bool {
		tries++
		if tries > mostCombinations || !t.allows(chosen, zone) {
			return false
		}
		if len(rest) == 0 {
			return true
		}
		return slices.ContainsFunc(rest[0], func(one requirements) bool { return meetsRest(slices.Concat(chosen, one), rest[1:]) })
	}
	return meetsRest(t.requirements, w)
}

// allows reports whether a new node in a zone can meet all of some requirements, among which are the template's own.
func (t *template) allows(all requirements, zone string) bool {
	byKey := map[string]requirements{}
	for _, r := range all {
		byKey[r.Key] = append(byKey[r.Key], r)
	}
	for key, ofKey := range byKey {
		meetsAll := func(value string) bool {
			return !slices.ContainsFunc(ofKey, func(r v1.NodeSelectorRequirement) bool { return !holds(r, value) })
		}
		if !slices.ContainsFunc(t.candidates(key, zone, ofKey), meetsAll) {
			return false
		}
	}
	return true
}

// candidates returns enough of the values that a label could have to tell whether any meets some requirements. The empty
// value stands for a label that is absent.
func (t *template) candidates(key, zone string, ofKey requirements) []string {
	isPools := slices.ContainsFunc(t.requirements, func(r v1.NodeSelectorRequirement) bool { return r.Key == key })
	switch {
	case IsZoneKey(key):
		return []string{zone}
	case key == v1.LabelHostname:
		return []string{unnamed}
	case !isPools && !setByCloud(key):
		return []string{""}
	}
	values := []string{"", unnamed}
	for _, r := range ofKey {
		for _, value := range r.Values {
			values = append(values, value)
			if number, err := strconv.Atoi(value); err == nil {
				values = append(values, strconv.Itoa(number-1), strconv.Itoa(number+1))
			}
		}
	}
	return values
}

// setByCloud reports whether a new node gets a label, such as its instance type, whether or not its pool mentions it.
func setByCloud(key string) bool {
	prefixes := []string{
		"kubernetes.io/", "beta.kubernetes.io/", "node.kubernetes.io/", "topology.", "karpenter.", "eks.amazonaws.com/instance-",
		"eks.amazonaws.com/compute-type",
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// holds evaluates one requirement. Upstream's selectors would not do: Karpenter has two more operators.
func holds(r v1.NodeSelectorRequirement, value string) bool {
	switch r.Operator {
	case v1.NodeSelectorOpIn:
		return slices.Contains(r.Values, value)
	case v1.NodeSelectorOpNotIn:
		return !slices.Contains(r.Values, value)
	case v1.NodeSelectorOpExists:
		return value != ""
	case v1.NodeSelectorOpDoesNotExist:
		return value == ""
	}
	number, numberErr := strconv.Atoi(value)
	bound, boundErr := strconv.Atoi(strings.Join(r.Values, " "))
	if numberErr != nil || boundErr != nil {
		return false
	}
	switch r.Operator {
	case v1.NodeSelectorOpGt:
		return number > bound
	case v1.NodeSelectorOpLt:
		return number < bound
	case "Gte":
		return number >= bound
	default:
		return number <= bound
	}
}
