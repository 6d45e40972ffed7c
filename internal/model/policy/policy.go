package policy

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// longestProblem bounds what is said of a broken policy, since an error quotes the policy, which can be huge.
const longestProblem = 400

// Policy is a PlacementPolicy with its selector compiled.
type Policy struct {
	*berth.PlacementPolicy
	selector selector
	// Err says why the policy is broken: nobody knows which pods it is meant for, or what it asks. It then selects nothing.
	// The API server refuses such a policy, but may have stored it under another version of the CRD.
	Err error
}

// Compile prepares a policy for [Resolve]. One without a selector selects its whole namespace.
func Compile(p *berth.PlacementPolicy) *Policy {
	selector, err := newSelector(p.Spec.Selector)
	if err != nil {
		return Broken(p, fmt.Errorf("spec.selector: %w", err))
	}
	spec := field.NewPath("spec")
	errs := append(Validate(spec, p.Spec.Placement), ValidateShape(spec, p.Spec.Shape, false)...)
	errs = append(errs, validateMoves(spec.Child("moves"), p.Spec.Moves, selector)...)
	if err := errs.ToAggregate(); err != nil {
		return Broken(p, err)
	}
	return &Policy{PlacementPolicy: p, selector: selector}
}

// Broken returns a policy whose spec cannot be gone by.
func Broken(p *berth.PlacementPolicy, problem error) *Policy {
	return &Policy{
		PlacementPolicy: p,
		Err: fmt.Errorf("PlacementPolicy %s is invalid, so the new members of its namespace wait: %.*s",
			p.Name, longestProblem, problem.Error()),
	}
}

// Selects reports whether the policy matches a pod of its namespace. Its cost does not grow with the selector.
func (p *Policy) Selects(podLabels map[string]string) bool {
	return p.Err == nil && p.selector.matches(podLabels)
}

// OnlyOverrides reports whether the policy says nothing but enforcement: Preferred, as one for an outage does.
func (p *Policy) OnlyOverrides() bool {
	s := &p.Spec
	noLayout := s.Quorum == "" && s.Levels == nil && s.Survive == ""
	nothingElse := s.Start == "" && s.ReturnTimeout == nil && s.DisruptionBudget == nil && s.Moves == nil
	return p.preferred() && noLayout && nothingElse && !p.HasShape()
}

func (p *Policy) preferred() bool { return p.Spec.Enforcement == berth.EnforcementPreferred }

// precedes orders policies that match the same pod: one with a selector first, and then the oldest.
func precedes(a, b *Policy) int {
	if a.selector.empty() != b.selector.empty() {
		if a.selector.empty() {
			return 1
		}
		return -1
	}
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// Resolve takes each field from the first of a pod's policies that sets it, and the others as [Complete] does.
func Resolve(policies []*Policy, fallback berth.Placement, operator Operator, podLabels map[string]string) Effective {
	matching := slices.DeleteFunc(slices.Clone(policies), func(p *Policy) bool { return !p.Selects(podLabels) })
	if len(matching) == 0 {
		return Complete(berth.Placement{}, fallback, operator)
	}
	slices.SortFunc(matching, precedes)

	spec := matching[0].Spec
	var others []string
	for _, p := range matching[1:] {
		filled := spec
		filled.Placement = fillFrom(spec.Placement, p.Spec.Placement)
		filled.Shape = FillShape(spec.Shape, p.Spec.Shape)
		filled.Moves = cmp.Or(spec.Moves, p.Spec.Moves)
		if !reflect.DeepEqual(filled, spec) {
			others = append(others, p.Name)
		}
		spec = filled
	}

	e := Complete(spec.Placement, fallback, operator)
	e.Shape = spec.Shape
	e.Moves = completeMoves(spec.Moves)
	e.Name = matching[0].Name
	e.Others = others
	if i := slices.IndexFunc(matching, func(p *Policy) bool { return p.Spec.Survive != "" }); i >= 0 {
		e.SurviveFrom = matching[i].Name
	}
	// Preferred holds from any matching policy, so that one made for an outage always works.
	e.Preferred = e.Preferred || slices.ContainsFunc(matching, (*Policy).preferred)
	return e
}

// fillFrom gives a spec the fields that it leaves out and another sets.
func fillFrom(spec, other berth.Placement) berth.Placement {
	spec.Quorum = cmp.Or(spec.Quorum, other.Quorum)
	spec.Survive = cmp.Or(spec.Survive, other.Survive)
	spec.Start = cmp.Or(spec.Start, other.Start)
	spec.ReturnTimeout = cmp.Or(spec.ReturnTimeout, other.ReturnTimeout)
	spec.DisruptionBudget = cmp.Or(spec.DisruptionBudget, other.DisruptionBudget)
	if len(spec.Levels) == 0 {
		spec.Levels = other.Levels
	}
	// Preferred is no field like the others, but an override.
	if other.Enforcement == berth.EnforcementRequired {
		spec.Enforcement = cmp.Or(spec.Enforcement, other.Enforcement)
	}
	return spec
}

// Doubt returns why it is unknown what governs a pod, or nil. Any broken policy of its namespace may be meant for it. But
// a policy with enforcement: Preferred would override that one too, and must work in an outage.
func Doubt(policies []*Policy, podLabels map[string]string) error {
	broken := slices.DeleteFunc(slices.Clone(policies), func(p *Policy) bool { return p.Err == nil })
	if len(broken) == 0 {
		return nil
	}
	overrides := func(p *Policy) bool { return p.preferred() && p.Selects(podLabels) }
	if slices.ContainsFunc(policies, overrides) {
		return nil
	}
	return slices.MinFunc(broken, precedes).Err
}
