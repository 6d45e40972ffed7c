// Package disruption decides which PodDisruptionBudgets a namespace's groups should have. It uses no API client.
package disruption

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const managedBy, controllerName = "app.kubernetes.io/managed-by", "berth-controller"

// The reasons for which a group gets no budget.
const (
	ReasonSizeUnknown  = "SizeUnknown"
	ReasonBlocksDrains = "WouldBlockDrains"
	ReasonNoSelector   = "NoSelector"
	ReasonCovered      = "CoveredByAnother"
)

// Decision is a group's budget, or why it has none.
type Decision struct {
	Group           *verdict.Group
	Budget          *policyv1.PodDisruptionBudget
	Reason, Message string
}

// Managed reports whether a budget is one of Berth's.
func Managed(budget *policyv1.PodDisruptionBudget) bool {
	owner := metav1.GetControllerOfNoCopy(budget)
	return budget.Labels[managedBy] == controllerName || owner != nil && owner.APIVersion == berth.GroupVersion.String()
}

// Name returns that of a group's budget.
func Name(g *verdict.Group) string { return "berth-" + g.Database.Key.UniqueSlug(g.Index) }

// Decide decides for the groups of one namespace, given all the budgets there. Of two groups that share pods, the earlier
// gets the budget, since the API server evicts no pod that two budgets cover.
func Decide(index *group.Index, groups []*verdict.Group, existing []policyv1.PodDisruptionBudget) []Decision {
	if len(groups) == 0 {
		return nil
	}
	pods := slices.DeleteFunc(index.PodsIn(groups[0].Namespace), group.Finished)
	for _, g := range groups {
		if g.Pod.UID == "" {
			pods = append(pods, g.Pod) // A template, whose pods another budget will cover once they exist.
		}
	}
	p := planner{index: index, pods: newPodIndex(pods), covered: map[*v1.Pod]string{}, kept: map[string]int{}}
	for i := range existing {
		budget := &existing[i]
		if !Managed(budget) {
			p.cover(budget)
		} else if budget.Spec.MinAvailable != nil {
			p.kept[budget.Name] = budget.Spec.MinAvailable.IntValue()
		}
	}
	decisions := make([]Decision, len(groups))
	for i, g := range groups {
		decisions[i] = p.decide(g)
	}
	return decisions
}

type planner struct {
	index *group.Index
	pods  podIndex
	// covered names a budget that covers a pod: the first by name, so that a message does not change without cause.
	covered map[*v1.Pod]string
	// kept has the minimums of Berth's present budgets, by name.
	kept map[string]int
}

func (p *planner) cover(budget *policyv1.PodDisruptionBudget) {
	for _, pod := range p.pods.matching(budget.Spec.Selector) {
		if p.covered[pod] == "" || budget.Name < p.covered[pod] {
			p.covered[pod] = budget.Name
		}
	}
}

// minAvailable is what a group needs.
func (p *planner) minAvailable(g *verdict.Group) int {
	switch {
	case g.Quorum == berth.QuorumSharded:
		return max(g.Size-1, g.Needed) // Only the database knows which members it can spare, so it spares one at a time.
	case g.NeedsUnknown:
		return max(min(p.kept[Name(g)], g.Size-1), g.Needed) // What cannot be read just now is no reason to lower a budget.
	}
	return g.Needed
}

// fewestOnANode returns the fewest members that draining one of a group's nodes takes down for as long as it lasts. It is
// 0 if any member is free to go to another node.
func fewestOnANode(g *verdict.Group) int {
	pinned := map[string]int{}
	for _, m := range g.Database.Members {
		if m.Groups.Has(g.Index) && !m.Lost {
			pinned[m.Pin.Node]++
		}
	}
	if len(pinned) == 0 || pinned[""] > 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Values(pinned)))
}

func (p *planner) decide(g *verdict.Group) Decision {
	refuse := func(reason, format string, args ...any) Decision {
		return Decision{Group: g, Reason: reason, Message: "Group " + g.Name + " has none: " + fmt.Sprintf(format, args...)}
	}
	minimum := p.minAvailable(g)
	switch {
	case g.Database.Err != nil:
		return refuse(ReasonSizeUnknown, "%v", g.Database.Err)
	case !g.Database.Declared:
		return refuse(ReasonSizeUnknown, "nothing declares its size; annotate its pods with %s", berth.AnnotationMembers)
	case minimum >= g.Size:
		return refuse(ReasonBlocksDrains, "it needs %d of its %d members, so a budget would block every drain; add members", minimum, g.Size)
	case fewestOnANode(g) > g.Size-minimum:
		return refuse(ReasonBlocksDrains, "it can spare %d of its members, and each of its nodes has the volumes of %d or more, so a budget "+
			"would block every drain; spread it over more nodes", g.Size-minimum, fewestOnANode(g))
	}
	selector := p.selector(g)
	if selector == nil {
		return refuse(ReasonNoSelector, "no label selector picks its pods and no others; label them with %s", berth.LabelGroup)
	}
	var others []string
	for _, pod := range p.pods.matching(selector) {
		if name := p.covered[pod]; name != "" {
			others = append(others, name)
		}
	}
	if len(others) > 0 {
		return refuse(ReasonCovered, "PodDisruptionBudget %s covers its pods, and a pod under two budgets cannot be evicted", slices.Min(others))
	}
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: g.Namespace, Name: Name(g), Labels: map[string]string{managedBy: controllerName}},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: new(intstr.FromInt(minimum))},
	}
	p.cover(budget)
	return Decision{Group: g, Budget: budget}
}
