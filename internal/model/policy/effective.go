package policy

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// DefaultReturnTimeout outlasts the drain and the restart of a node.
const DefaultReturnTimeout = 2 * time.Minute

// Effective is what governs one pod.
type Effective struct {
	// Name is the first PlacementPolicy that matches, if any does. Others are those that give a field which it leaves out.
	Name   string
	Others []string
	// Quorum and Start are empty where the group decides.
	Quorum berth.Quorum
	Start  berth.Start
	Levels []string
	// Survive is one of Levels, or empty. SurviveFrom is the PlacementPolicy that says so, if it is not a default.
	Survive     string
	SurviveFrom string
	// Preferred turns every cap into a preference, and overrides Survive.
	Preferred bool
	// ReturnTimeout is how long the caps hold against a member whose volume can follow it.
	ReturnTimeout time.Duration
	// DisruptionBudget is true if the controller is to keep one.
	DisruptionBudget bool
	// BudgetByDefault is true if it is the default policy that asks for that budget.
	BudgetByDefault bool
	// Shape is what the policies say of it. Package group applies it, since it is one for the whole database.
	Shape berth.Shape
	// Moves is the consent to rebuild members. It never comes from a default.
	Moves Moves
}

// Policies returns Name and Others.
func (e Effective) Policies() []string { return append([]string{e.Name}, e.Others...) }

// Operator is what a recogniser says of a database. The zero value is for a database of no known operator.
type Operator struct {
	Known  bool
	Levels []berth.LabelKey
}

// Complete fills in the fields that a policy leaves out: from the operator, else from the default policy, which is called
// fallback, else from Berth's defaults.
func Complete(spec, fallback berth.Placement, operator Operator) Effective {
	base := operator.override(fallback)
	survive := cmp.Or(spec.Survive, base.Survive)
	if survive == berth.SurviveNone {
		survive = ""
	}
	returnTimeout := cmp.Or(spec.ReturnTimeout, base.ReturnTimeout, &metav1.Duration{Duration: DefaultReturnTimeout})
	budget := ptr.Deref(cmp.Or(spec.DisruptionBudget, base.DisruptionBudget), false)
	return Effective{
		Quorum:           cmp.Or(spec.Quorum, base.Quorum),
		Start:            cmp.Or(spec.Start, base.Start),
		Levels:           levelsFor(string(survive), spec.Levels, base.Levels),
		Survive:          string(survive),
		Preferred:        cmp.Or(spec.Enforcement, base.Enforcement) == berth.EnforcementPreferred,
		ReturnTimeout:    returnTimeout.Duration,
		DisruptionBudget: budget,
		BudgetByDefault:  budget && spec.DisruptionBudget == nil,
		Moves:            completeMoves(nil),
	}
}

// override adapts the fallback, which knows less of a database than its operator's recogniser does. A level that the
// recogniser leaves out is one that the operator sees to itself, so the fallback does not ask to survive it.
func (o Operator) override(fallback berth.Placement) berth.Placement {
	if !o.Known {
		return fallback
	}
	fallback.Quorum = ""
	if len(o.Levels) == 0 {
		return fallback
	}
	fallback.Levels = o.Levels
	if !slices.Contains(o.Levels, fallback.Survive) {
		fallback.Survive = ""
	}
	return fallback
}

// levelsFor chooses between a policy's own levels and those that it would inherit. The result has the level to survive,
// if there is one: no choice of levels drops that.
func levelsFor(survive string, own, inherited []berth.LabelKey) []string {
	levels := levelKeys(inherited)
	if len(own) > 0 {
		return withLevel(levelKeys(own), survive, levels)
	}
	if survive != "" && !slices.Contains(levels, survive) {
		// The policy names a level and no levels, and so means the default ones.
		return withLevel(topology.DefaultLevels(), survive, levels)
	}
	return levels
}

// withLevel adds a level to levels that lack it. order is another list, which says what is wider.
//
// A domain is a whole path, so a zone below a level that cuts across zones would count as several. The new level therefore
// goes as far to the front as is known to be right.
func withLevel(levels []string, level string, order []string) []string {
	if level == "" || slices.Contains(levels, level) {
		return levels
	}
	if len(levels) == topology.MaxLevels {
		// The narrowest level above the node makes room.
		narrowest := lastAboveNode(levels)
		levels = slices.Delete(levels, narrowest, narrowest+1)
	}
	if level == v1.LabelHostname {
		return append(levels, level)
	}
	wider := order[:max(slices.Index(order, level), 0)]
	position := 0
	for position < len(levels) && slices.Contains(wider, levels[position]) {
		position++
	}
	return slices.Insert(levels, position, level)
}

func lastAboveNode(levels []string) int {
	last := len(levels) - 1
	if levels[last] == v1.LabelHostname {
		return last - 1
	}
	return last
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
