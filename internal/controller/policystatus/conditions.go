package policystatus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/disruption"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// statuses returns what each policy's status should be. A condition that has not changed keeps its time.
func statuses(n groups.Namespace, decisions []disruption.Decision) map[*policy.Policy]*berth.PlacementPolicyStatus {
	governed, budgets := map[string][]*verdict.Group{}, map[string][]disruption.Decision{}
	for _, g := range n.Groups {
		governed[g.Policy] = append(governed[g.Policy], g)
	}
	for _, d := range decisions {
		budgets[d.Group.Policy] = append(budgets[d.Group.Policy], d)
	}
	all := map[*policy.Policy]*berth.PlacementPolicyStatus{}
	for _, p := range n.Policies {
		groups := governed[p.Name]
		count := func(verdict verdict.Verdict) int32 { return int32(len(describe(groups, verdict))) }
		status := &berth.PlacementPolicyStatus{
			ObservedGeneration: p.Generation, Groups: int32(len(groups)),
			Safe: count(verdict.Safe), Limited: count(verdict.Limited), Unknown: count(verdict.Unknown), AtRisk: count(verdict.AtRisk),
		}
		if p.Status != nil {
			status.Conditions = slices.Clone(p.Status.Conditions)
		}
		set := func(kind string, c metav1.Condition) {
			c.Type, c.ObservedGeneration = kind, p.Generation
			meta.SetStatusCondition(&status.Conditions, c)
		}
		set(berth.ConditionActive, active(p, groups, n))
		set(berth.ConditionSatisfied, satisfied(groups))
		if p.Spec.DisruptionBudget {
			set(berth.ConditionDisruptionBudgets, budgeted(budgets[p.Name]))
		} else {
			meta.RemoveStatusCondition(&status.Conditions, berth.ConditionDisruptionBudgets)
		}
		all[p] = status
	}
	return all
}

// condition gives the first few of its findings, which keeps it far below the API's limit for a message.
func condition(status metav1.ConditionStatus, reason string, findings ...string) metav1.Condition {
	const most = 5
	var parts []string
	for _, finding := range findings[:min(len(findings), most)] {
		parts = append(parts, fmt.Sprintf("%.1000s", finding))
	}
	if len(findings) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(findings)-most))
	}
	return metav1.Condition{Status: status, Reason: reason, Message: strings.Join(parts, ". ")}
}

func active(p *policy.Policy, governed []*verdict.Group, n groups.Namespace) metav1.Condition {
	switch {
	case p.Err != nil:
		return condition(metav1.ConditionFalse, "InvalidSelector", p.Err.Error())
	case len(governed) > 0:
		return condition(metav1.ConditionTrue, "Governing")
	}
	var selected, shadowed []string
	for _, g := range n.Groups {
		pods := selectedPods(p, g)
		if len(pods) == 0 {
			continue
		}
		selected = append(selected, "It selects members of group "+g.Name)
		if winner := policy.Resolve(n.Policies, berth.Placement{}, policy.Operator{}, pods[0].Labels).Name; winner != p.Name {
			shadowed = append(shadowed, fmt.Sprintf("Group %s goes by policy %s, which is older or has a selector", g.Name, winner))
		}
	}
	switch {
	case len(selected) == 0:
		return condition(metav1.ConditionFalse, "NoMatch", "It selects no member of any group; check spec.selector against the pods' labels")
	case p.Spec.Enforcement == berth.EnforcementPreferred:
		return condition(metav1.ConditionTrue, "Overriding", selected...)
	case len(shadowed) == len(selected):
		return condition(metav1.ConditionFalse, "Shadowed", shadowed...)
	}
	return condition(metav1.ConditionTrue, "SomeMembers", selected...)
}

func selectedPods(p *policy.Policy, g *verdict.Group) []*v1.Pod {
	pods := []*v1.Pod{g.Pod}
	for _, m := range g.Database.Members {
		if m.Pod != nil && m.Groups.Has(g.Index) {
			pods = append(pods, m.Pod)
		}
	}
	return slices.DeleteFunc(pods, func(pod *v1.Pod) bool { return !p.Selects(pod.Labels) })
}

// describe gives a finding for each group with a verdict.
func describe(groups []*verdict.Group, verdict verdict.Verdict) (findings []string) {
	for _, g := range groups {
		if g.Verdict == verdict {
			findings = append(findings, "Group "+g.Name+": "+g.Reason)
		}
	}
	return findings
}

func satisfied(groups []*verdict.Group) metav1.Condition {
	if len(groups) == 0 {
		return condition(metav1.ConditionUnknown, "NoGroups")
	}
	statuses := map[verdict.Verdict]metav1.ConditionStatus{verdict.AtRisk: metav1.ConditionFalse, verdict.Unknown: metav1.ConditionUnknown}
	for _, verdict := range []verdict.Verdict{verdict.AtRisk, verdict.Unknown, verdict.Limited} {
		if findings := describe(groups, verdict); len(findings) > 0 {
			return condition(cmp.Or(statuses[verdict], metav1.ConditionTrue), string(verdict), findings...)
		}
	}
	return condition(metav1.ConditionTrue, string(verdict.Safe))
}

func budgeted(decisions []disruption.Decision) metav1.Condition {
	var reason string
	var findings []string
	for _, d := range decisions {
		if d.Reason != "" {
			reason, findings = cmp.Or(reason, d.Reason), append(findings, d.Message)
		}
	}
	switch {
	case len(decisions) == 0:
		return condition(metav1.ConditionUnknown, "NoGroups")
	case reason != "":
		return condition(metav1.ConditionFalse, reason, findings...)
	}
	return condition(metav1.ConditionTrue, "Kept")
}
