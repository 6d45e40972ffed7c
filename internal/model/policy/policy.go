package policy

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Policy is a PlacementPolicy with its selector compiled.
type Policy struct {
	*berth.PlacementPolicy
	selector labels.Selector
	// Err says why the policy selects nothing. The API server cannot check the syntax of a selector's labels.
	Err error
}

// Compile prepares a policy for [Resolve]. One without a selector selects its whole namespace.
func Compile(p *berth.PlacementPolicy) *Policy {
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(p.Spec.Selector, &metav1.LabelSelector{}))
	if err != nil {
		return &Policy{
			PlacementPolicy: p,
			selector:        labels.Nothing(),
			Err:             fmt.Errorf("PlacementPolicy %s is ignored until its spec.selector is corrected: %w", p.Name, err),
		}
	}
	return &Policy{PlacementPolicy: p, selector: selector}
}

// Selects reports whether the policy matches a pod of its namespace.
func (p *Policy) Selects(podLabels map[string]string) bool {
	return p.selector.Matches(labels.Set(podLabels))
}

// OnlyOverrides reports whether the policy says nothing but enforcement: Preferred, as one for an outage does.
func (p *Policy) OnlyOverrides() bool {
	s := &p.Spec
	nothingElse := s.Quorum == "" && s.Levels == nil && s.Survive == "" && s.Start == "" && !s.DisruptionBudget
	return p.preferred() && nothingElse
}

func (p *Policy) preferred() bool { return p.Spec.Enforcement == berth.EnforcementPreferred }

// precedes orders policies that match the same pod: one with a selector first, and then the oldest.
func precedes(a, b *Policy) int {
	if a.selector.Empty() != b.selector.Empty() {
		if a.selector.Empty() {
			return 1
		}
		return -1
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// defaultReturnTimeout outlasts the drain and the restart of a node.
const defaultReturnTimeout = 2 * time.Minute

// Effective is what governs one pod.
type Effective struct {
	// Name is the name of the PlacementPolicy, or empty if none matches.
	Name string
	// Quorum and Start are empty where the group decides.
	Quorum berth.Quorum
	Start  berth.Start
	Levels []string
	// Survive is one of Levels, or empty.
	Survive string
	// Preferred turns every cap into a preference, and overrides Survive.
	Preferred bool
	// ReturnTimeout is how long the caps hold against a member whose volume can follow it.
	ReturnTimeout time.Duration
	// DisruptionBudget is true if the controller is to keep one.
	DisruptionBudget bool
}

// Operator is what a recogniser says of a database. The zero value is for a database of no known operator.
type Operator struct {
	Known  bool
	Levels []berth.LabelKey
}

// Resolve picks among the policies of a pod's namespace. If none matches, fallback applies.
func Resolve(policies []*Policy, fallback berth.Placement, operator Operator, podLabels map[string]string) Effective {
	matching := slices.DeleteFunc(slices.Clone(policies), func(p *Policy) bool { return !p.Selects(podLabels) })
	if len(matching) == 0 {
		return effective(operator.override(fallback))
	}
	winner := slices.MinFunc(matching, precedes)
	e := effective(operator.complete(winner.Spec.Placement))
	e.Name = winner.Name
	// Preferred holds from any matching policy, so that one made for an outage always works.
	e.Preferred = slices.ContainsFunc(matching, (*Policy).preferred)
	return e
}

// override adapts the fallback, which knows less of a database than its operator's recogniser does.
func (o Operator) override(fallback berth.Placement) berth.Placement {
	if !o.Known {
		return fallback
	}
	fallback.Quorum = ""
	if o.Levels != nil {
		fallback.Levels = o.Levels
	}
	return fallback
}

// complete gives the operator's levels to a policy that names none, unless they lack the one that it says to survive.
func (o Operator) complete(spec berth.Placement) berth.Placement {
	keepsSurvive := spec.Survive == "" || slices.Contains(o.Levels, spec.Survive)
	if spec.Levels == nil && keepsSurvive {
		spec.Levels = o.Levels
	}
	return spec
}

func effective(spec berth.Placement) Effective {
	e := Effective{
		Quorum:           spec.Quorum,
		Start:            spec.Start,
		Levels:           levelKeys(spec.Levels),
		Preferred:        spec.Enforcement == berth.EnforcementPreferred,
		ReturnTimeout:    defaultReturnTimeout,
		DisruptionBudget: spec.DisruptionBudget,
	}
	if spec.ReturnTimeout != nil {
		e.ReturnTimeout = spec.ReturnTimeout.Duration
	}
	if slices.Contains(e.Levels, string(spec.Survive)) {
		e.Survive = string(spec.Survive)
	}
	return e
}

// levelKeys returns the levels that apply for a policy that names the given ones, or none.
func levelKeys(levels []berth.LabelKey) []string {
	if len(levels) == 0 {
		return topology.DefaultLevels()
	}
	keys := make([]string, min(len(levels), topology.MaxLevels))
	for i := range keys {
		keys[i] = string(levels[i])
	}
	return keys
}
