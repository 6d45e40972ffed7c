package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/text"
)

// colours are for verdicts, healths and effects. A word that several of those share has one colour.
var colours = map[string]terminal.Colour{
	string(verdict.AtRisk):      terminal.Red,
	string(verdict.Down):        terminal.Red,
	string(verdict.AlreadyDown): terminal.Red,
	string(verdict.Unknown):     terminal.Yellow,
	string(verdict.Limited):     terminal.Cyan,
	string(verdict.Degraded):    terminal.Cyan,
	string(verdict.Safe):        terminal.Green,
	string(verdict.HealthUp):    terminal.Green,
	string(verdict.Unaffected):  terminal.Green,
}

// printer writes a report for people.
type printer struct {
	painter terminal.Painter
	wide    bool
	// namespace is the one that was audited, or empty for all.
	namespace string
	// lost are the labels and nodes of the loss, as the user gave them.
	lost []string
}

func (p printer) render(report *Report) string {
	if len(report.Groups) == 0 {
		return p.noGroups()
	}
	if report.LostNodes > 0 {
		return p.lossTable(report.Groups) + p.lossSummary(report) + groupSummary(report.Groups)
	}
	advice := moveList(report) + besideList(report.Groups)
	return p.verdictTable(report.Groups) + advice + p.domainTable(report.Domains) + "\n" + groupSummary(report.Groups)
}

func (p printer) noGroups() string {
	if p.namespace == "" {
		return "No groups found.\n"
	}
	return "No groups found in namespace " + p.namespace + "; -A looks in all.\n"
}

func (p printer) verdictTable(groups []*verdict.Group) string {
	table := output.Table{
		Header:  p.header("HEALTH", "VERDICT", "READY", "QUORUM", "LAYOUT", "SURVIVES", "REASON"),
		Painted: []string{"HEALTH", "VERDICT"},
		Colours: colours,
	}
	for _, group := range groups {
		table.Add(p.row(group,
			string(group.Health),
			string(group.Verdict),
			readiness(group),
			string(group.Quorum),
			group.Layout(),
			survivedLevels(group),
			reasonOf(group),
		)...)
	}
	return table.Render(p.painter)
}

// lossTable has the groups that a loss affects or, if it is wide, all of them.
func (p printer) lossTable(groups []*verdict.Group) string {
	table := output.Table{
		Header:  p.header("EFFECT", "READY", "LEFT", "NEEDS", "QUORUM", "VERDICT", "HEALTH"),
		Painted: []string{"EFFECT", "HEALTH"},
		Colours: colours,
	}
	for _, group := range groups {
		if group.AfterLoss.Effect == verdict.Unaffected && !p.wide {
			continue
		}
		table.Add(p.row(group,
			string(group.AfterLoss.Effect),
			readiness(group),
			strconv.Itoa(group.AfterLoss.Ready),
			strconv.Itoa(group.NeededAfterLoss),
			string(group.Quorum),
			string(group.Verdict),
			string(group.Health),
		)...)
	}
	if len(table.Rows) == 0 {
		return ""
	}
	return table.Render(p.painter) + "\n"
}

// header puts the columns that every table of groups has around a table's own. It must agree with row.
func (p printer) header(own ...string) []string {
	var header []string
	if p.namespace == "" {
		header = append(header, "NAMESPACE")
	}
	header = append(header, "GROUP")
	header = append(header, own...)
	if p.wide {
		header = append(header, "SOURCE", "POLICY", "MEMBERS")
	}
	return header
}

// row puts the cells that every table of groups has around a table's own.
func (p printer) row(group *verdict.Group, own ...string) []string {
	var row []string
	if p.namespace == "" {
		row = append(row, group.Namespace)
	}
	row = append(row, group.Name)
	row = append(row, own...)
	if p.wide {
		row = append(row, group.Source, cmp.Or(group.Policy, "<none>"), strings.Join(describeMembers(group), ", "))
	}
	return row
}

// reasonOf says what is wrong with a group's layout and with its members. For a group that is down, the members come first.
func reasonOf(group *verdict.Group) string {
	parts := []string{group.Remarks(), group.Unready()}
	if group.Health == verdict.HealthDown {
		slices.Reverse(parts)
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts, "; ")
}

// readiness gives "2/3".
func readiness(group *verdict.Group) string {
	return fmt.Sprintf("%d/%d", group.Ready, group.Size)
}

// survivedLevels lists the levels that a group survives, with a question mark where that is unproven: "zone?,node".
func survivedLevels(group *verdict.Group) string {
	var names []string
	for _, level := range group.Levels {
		switch level.Outcome {
		case survival.Survives:
			names = append(names, topology.LevelName(level.Key))
		case survival.Unproven:
			names = append(names, topology.LevelName(level.Key)+"?")
		}
	}
	return cmp.Or(strings.Join(names, ","), "<none>")
}

func describeMembers(group *verdict.Group) []string {
	members := make([]string, len(group.Members))
	for i, member := range group.Members {
		members[i] = member.String()
	}
	return members
}

// moveList has a line for each group that could do better.
func moveList(report *Report) string {
	heading := "Fewest changes that survive more"
	if report.Unchecked != "" {
		heading += " (" + report.Unchecked + ")"
	}
	list := groupList(heading, report.Groups, func(group *verdict.Group) string {
		if len(group.Moves) == 0 {
			return ""
		}
		return group.Advice()
	})
	if list == "" {
		return ""
	}
	return list + "kubectl berth repair makes such moves, where a policy allows them.\n"
}

// besideList has a line for each group that could be more apart from its relatives, unless its reason says so.
func besideList(groups []*verdict.Group) string {
	return groupList("Groups that may be one database, and are not as far apart as they could be", groups, func(group *verdict.Group) string {
		if strings.Contains(group.Reason, group.Beside) {
			return ""
		}
		return group.Beside
	})
}

// groupList has a heading, and a line for each group on which there is a remark. It is empty if there is none.
func groupList(heading string, groups []*verdict.Group, remarkOn func(*verdict.Group) string) string {
	var lines []string
	for _, group := range groups {
		if remark := remarkOn(group); remark != "" {
			lines = append(lines, "  "+terminal.Line(group.Namespace+"/"+group.Name+": "+remark)+"\n")
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "\n" + heading + ":\n" + strings.Join(lines, "")
}

func (p printer) domainTable(domains []*verdict.Exposure) string {
	if len(domains) == 0 {
		return ""
	}
	table := output.Table{Header: []string{"WORST TO LOSE", "GROUPS DOWN", "DEGRADED", "PRIMARIES"}}
	for _, domain := range domains {
		table.Add(domain.Name, strconv.Itoa(domain.Down), strconv.Itoa(domain.Degraded), strconv.Itoa(domain.Primaries))
	}
	return "\n" + table.Render(p.painter)
}

// groupSummary gives "7 groups: 2 AtRisk, 5 Safe. Health: 1 Down, 6 Up."
func groupSummary(groups []*verdict.Group) string {
	verdicts := map[verdict.Verdict]int{}
	healths := map[verdict.Health]int{}
	for _, group := range groups {
		verdicts[group.Verdict]++
		healths[group.Health]++
	}
	return fmt.Sprintf("%s: %s. Health: %s.\n",
		text.Count(len(groups), "group"), tally(verdicts, verdict.Verdicts()), tally(healths, verdict.Healths()))
}

// lossSummary gives "Without n1 and n2 (2 nodes): 1 Down, 6 Unaffected."
func (p printer) lossSummary(report *Report) string {
	counts := map[verdict.Effect]int{}
	for _, group := range report.Groups {
		counts[group.AfterLoss.Effect]++
	}
	lost := terminal.Line(strings.Join(p.lost, " and "))
	return fmt.Sprintf("Without %s (%s): %s.\n", lost, text.Count(report.LostNodes, "node"), tally(counts, verdict.Effects()))
}

// tally lists the counts that are not zero, in an order.
func tally[T ~string](counts map[T]int, order []T) string {
	var parts []string
	for _, value := range order {
		if counts[value] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[value], value))
		}
	}
	return strings.Join(parts, ", ")
}
