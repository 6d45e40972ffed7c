package explain

import (
	"fmt"
	"strings"

	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// mostDomainsShown bounds the domains in text that is not wide.
const mostDomainsShown = 6

// printer writes an explanation for people.
type printer struct {
	painter terminal.Painter
	wide    bool
}

func (p printer) render(explanation *Explanation) string {
	state := p.painter.Paint(terminal.Yellow, "Pending")
	if explanation.Absent {
		state = p.painter.Paint(terminal.Yellow, "absent")
	}
	if explanation.Node != "" {
		state = p.painter.Paint(terminal.Green, "on node "+terminal.Line(explanation.Node))
	}
	sheet := &output.Sheet{}
	sheet.Printf("%-10s%s, %s\n", "Pod:", terminal.Line(explanation.Namespace+"/"+explanation.Name), state)
	PrintMembership(sheet, explanation.Membership)
	sheet.Field("Held by", explanation.Held)
	PrintDiagnosis(sheet, explanation.Diagnosis, p.wide)
	sheet.Field("New node", explanation.NodeRequest.line())
	sheet.Field("To move", explanation.Move)
	sheet.Field("Reported", explanation.Reported)
	sheet.Field("Warning", explanation.Warning)
	sheet.Field("Note", explanation.Notes...)
	return sheet.String()
}

// PrintMembership writes the fields Group, Policy and Caps. The membership is nil for a pod that is in no group.
func PrintMembership(sheet *output.Sheet, membership *Membership) {
	if membership == nil {
		sheet.Field("Group", "none: it has no label "+berth.LabelGroup+", no StatefulSet, and is no member of a known operator's database")
		return
	}
	sheet.Field("Group", groupLines(membership)...)
	PrintPolicy(sheet, membership.Policy)
	sheet.Field("Caps", capLines(membership.Groups)...)
}

// groupLines gives "db, from StatefulSet db: 3 members, quorum Majority (needs 2)" for each of a member's groups.
func groupLines(membership *Membership) []string {
	var lines []string
	for _, group := range membership.Groups {
		size := text.Count(group.Size, "member")
		if !membership.Declared {
			size += " known so far"
		}
		quorum := "quorum " + string(group.Quorum)
		if group.Quorum != berth.QuorumSharded {
			quorum += fmt.Sprintf(" (needs %d)", group.Needed)
		}
		lines = append(lines, fmt.Sprintf("%s, from %s: %s, %s", group.Name, membership.InferredFrom, size, quorum))
	}
	if membership.Primary {
		lines = append(lines, "member "+membership.Member+" is the primary")
	}
	if membership.Bootstrapping {
		lines = append(lines, "member "+membership.Member+" is bootstrapping: it holds a place, and does not count as a copy")
	}
	return lines
}

// capLines has a line for each group whose caps are known. It names the groups if there are several.
func capLines(groups []Group) []string {
	var lines []string
	for _, group := range groups {
		if group.Caps == nil {
			continue
		}
		line := capList(group.Caps)
		if len(groups) > 1 {
			line = group.Name + ": " + line
		}
		lines = append(lines, line)
	}
	return lines
}

// capList gives "2 per zone, 1 per node".
func capList(caps []Cap) string {
	if len(caps) == 0 {
		return "none that its nodes could meet"
	}
	parts := make([]string, len(caps))
	for i, limit := range caps {
		parts[i] = fmt.Sprintf("%d per %s", limit.Most, topology.LevelName(limit.Level))
	}
	return strings.Join(parts, ", ")
}

// PrintPolicy writes the field Policy: where the policy comes from, and what it sets.
func PrintPolicy(sheet *output.Sheet, policy Policy) {
	parts := []string{policyOrigin(policy)}
	if policy.Survive != "" {
		parts = append(parts, "survive: "+policy.Survive)
	}
	if policy.Start != "" {
		parts = append(parts, "start: "+string(policy.Start))
	}
	if policy.Preferred {
		parts = append(parts, "enforcement: Preferred, so the caps are only preferences")
	}
	sheet.Field("Policy", strings.Join(parts, "; "))
}

func policyOrigin(policy Policy) string {
	switch {
	case len(policy.Others) > 0:
		return "PlacementPolicy " + policy.Name + ", with fields of " + text.List(policy.Others, "and")
	case policy.Name != "":
		return "PlacementPolicy " + policy.Name
	case policy.Unread:
		return "the default is assumed, since the PlacementPolicies could not be read"
	default:
		return "the default, since no PlacementPolicy selects it"
	}
}

// PrintDiagnosis writes the fields Why, Domains and Fix. Unless it is wide, a long list of domains is cut short.
func PrintDiagnosis(sheet *output.Sheet, diagnosis Diagnosis, wide bool) {
	sheet.Field("Why", diagnosis.Why)
	sheet.Field("Domains", domainLines(diagnosis.Domains, wide)...)
	sheet.Field("Fix", fixLines(diagnosis.Fix)...)
}

// domainLines has the domains' names in one column, and what was found in each in another.
func domainLines(domains []Domain, wide bool) []string {
	// A single domain that is left over takes no more room than the line that would count it.
	shown := domains
	if !wide && len(domains) > mostDomainsShown+1 {
		shown = domains[:mostDomainsShown]
	}
	width := 0
	for _, domain := range shown {
		width = max(width, len(domain.Name))
	}
	var lines []string
	for _, domain := range shown {
		name := domain.Name
		for _, finding := range domainFindings(domain) {
			lines = append(lines, fmt.Sprintf("%-*s  %s", width, name, finding))
			name = ""
		}
	}
	if hidden := len(domains) - len(shown); hidden > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; -o wide has them all", hidden))
	}
	return lines
}

// domainFindings says that a domain has room, or else what stands in the way there.
func domainFindings(domain Domain) []string {
	switch {
	case domain.Room == 1 && domain.Nodes == 1:
		return []string{"has room for it"}
	case domain.Room > 0:
		return []string{fmt.Sprintf("has room for it on %d of %d nodes", domain.Room, domain.Nodes)}
	default:
		return domain.Obstacles
	}
}

// fixLines marks the fixes as alternatives.
func fixLines(fixes []string) []string {
	var lines []string
	for i, fix := range fixes {
		if i > 0 {
			fix = "or " + fix
		}
		lines = append(lines, fix)
	}
	return lines
}
