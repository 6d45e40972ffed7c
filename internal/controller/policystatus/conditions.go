package policystatus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/disruption"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A message gives only the first few findings, each cut short, which keeps it far below the API's limit.
const (
	mostFindings   = 5
	longestFinding = 1000
)

// condition joins its findings into one message. A finding is a sentence without its full stop.
func condition(status metav1.ConditionStatus, reason string, findings ...string) metav1.Condition {
	var parts []string
	for _, finding := range findings[:min(len(findings), mostFindings)] {
		parts = append(parts, fmt.Sprintf("%.*s", longestFinding, finding))
	}
	if len(findings) > mostFindings {
		parts = append(parts, fmt.Sprintf("and %d more", len(findings)-mostFindings))
	}
	return metav1.Condition{Status: status, Reason: reason, Message: strings.Join(parts, ". ")}
}

// active says whether a policy has any effect.
func active(p *policy.Policy, governed []*verdict.Group, judged groups.Namespace) metav1.Condition {
	switch {
	case p.Err != nil:
		return condition(metav1.ConditionFalse, "InvalidSelector", p.Err.Error())
	case len(governed) > 0:
		return condition(metav1.ConditionTrue, "Governing")
	}

	// A policy that governs no group may still select members, and then has an effect unless others win them all.
	selected, shadowed := selections(p, judged)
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

// selections gives a finding for each group of which a policy selects members, and another for each of those groups whose
// first such member goes by a different policy.
func selections(p *policy.Policy, judged groups.Namespace) (selected, shadowed []string) {
	for _, g := range judged.Groups {
		pods := selectedPods(p, g)
		if len(pods) == 0 {
			continue
		}
		selected = append(selected, "It selects members of group "+g.Name)
		effective := policy.Resolve(judged.Policies, berth.Placement{}, policy.Operator{}, pods[0].Labels)
		if !slices.Contains(effective.Policies(), p.Name) {
			shadowed = append(shadowed, fmt.Sprintf("Group %s goes by policy %s, which is older or has a selector", g.Name, effective.Name))
		}
	}
	return selected, shadowed
}

// selectedPods looks at the pod that stands for a group too, since that may be the template of members that do not exist.
func selectedPods(p *policy.Policy, g *verdict.Group) []*v1.Pod {
	pods := []*v1.Pod{g.Pod}
	for _, member := range g.Database.Members {
		if member.Pod != nil && member.Groups.Has(g.Index) {
			pods = append(pods, member.Pod)
		}
	}
	return slices.DeleteFunc(pods, func(pod *v1.Pod) bool { return !p.Selects(pod.Labels) })
}

// satisfied goes by the worst verdict among a policy's groups, and names the groups that have it.
func satisfied(governed []*verdict.Group) metav1.Condition {
	atRisk := describe(governed, verdict.AtRisk)
	unknown := describe(governed, verdict.Unknown)
	limited := describe(governed, verdict.Limited)
	switch {
	case len(governed) == 0:
		return condition(metav1.ConditionUnknown, "NoGroups")
	case len(atRisk) > 0:
		return condition(metav1.ConditionFalse, string(verdict.AtRisk), atRisk...)
	case len(unknown) > 0:
		return condition(metav1.ConditionUnknown, string(verdict.Unknown), unknown...)
	case len(limited) > 0:
		return condition(metav1.ConditionTrue, string(verdict.Limited), limited...)
	}
	return condition(metav1.ConditionTrue, string(verdict.Safe))
}

// describe gives a finding for each group that has a verdict.
func describe(governed []*verdict.Group, wanted verdict.Verdict) (findings []string) {
	for _, g := range governed {
		if g.Verdict == wanted {
			findings = append(findings, "Group "+g.Name+": "+g.Remarks())
		}
	}
	return findings
}

// budgeted says whether each of a policy's groups has its budget. Its reason is that of the first that has none.
func budgeted(decisions []disruption.Decision) metav1.Condition {
	if len(decisions) == 0 {
		return condition(metav1.ConditionUnknown, "NoGroups")
	}
	var firstReason string
	var findings []string
	for _, d := range decisions {
		if d.Reason != "" {
			firstReason = cmp.Or(firstReason, d.Reason)
			findings = append(findings, d.Message)
		}
	}
	if firstReason != "" {
		return condition(metav1.ConditionFalse, firstReason, findings...)
	}
	return condition(metav1.ConditionTrue, "Kept")
}
