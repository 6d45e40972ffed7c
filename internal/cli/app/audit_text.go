package app

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/model/verdict"
)

var auditColours = map[string]colour{
	string(verdict.AtRisk): red, string(verdict.Unknown): yellow, string(verdict.Limited): cyan, string(verdict.Safe): green,
	string(verdict.Down): red, string(verdict.AlreadyDown): red, string(verdict.Degraded): cyan, string(verdict.Unaffected): green,
}

// printReport prints an audit for people. namespace is empty if it is of all.
func (o *auditOptions) printReport(r *audit.Report, namespace string) error {
	if len(r.Groups) == 0 {
		where := ""
		if namespace != "" {
			where = " in namespace " + namespace + "; -A looks in all"
		}
		_, err := fmt.Fprintf(o.ErrOut, "No groups found%s.\n", where)
		return err
	}
	var out bytes.Buffer
	if r.LostNodes > 0 {
		o.printLoss(&out, r, namespace)
	} else {
		o.printGroups(&out, r, namespace)
		printMoves(&out, r)
		o.printDomains(&out, r)
		out.WriteString("\n")
	}
	fmt.Fprintf(&out, "%s: %s.\n", quantity(len(r.Groups), "group"),
		tally(r.Groups, verdict.Verdicts(), func(g *verdict.Group) verdict.Verdict { return g.Verdict }))
	_, err := out.WriteTo(o.Out)
	return err
}

// tally gives "2 AtRisk, 5 Safe".
func tally[T ~string](groups []*verdict.Group, order []T, of func(*verdict.Group) T) string {
	counts := map[T]int{}
	for _, g := range groups {
		counts[of(g)]++
	}
	var parts []string
	for _, value := range order {
		if counts[value] > 0 {
			parts = append(parts, fmt.Sprint(counts[value], " ", value))
		}
	}
	return strings.Join(parts, ", ")
}

// groupTable prints a row for each group, with the columns that every table of groups has around the given ones. The
// first of those is painted.
func (o *auditOptions) groupTable(out *bytes.Buffer, groups []*verdict.Group, namespace string, header []string,
	cells func(*verdict.Group) []string,
) {
	rows := [][]string{slices.Concat([]string{"NAMESPACE", "GROUP"}, header)}
	for _, g := range groups {
		rows = append(rows, slices.Concat([]string{g.Namespace, g.Name}, cells(g)))
	}
	if o.output == "wide" {
		rows[0] = append(rows[0], "SOURCE", "POLICY", "MEMBERS")
		for i, g := range groups {
			rows[i+1] = append(rows[i+1], g.Source, cmp.Or(g.Policy, "<none>"), describeMembers(g))
		}
	}
	painted := 2
	if namespace != "" {
		painted--
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	o.printRows(out, rows, painted, auditColours)
}

func (o *auditOptions) printGroups(out *bytes.Buffer, r *audit.Report, namespace string) {
	header := []string{"VERDICT", "READY", "QUORUM", "LAYOUT", "SURVIVES", "REASON"}
	o.groupTable(out, r.Groups, namespace, header, func(g *verdict.Group) []string {
		return []string{
			string(g.Verdict), fmt.Sprint(g.Ready, "/", g.Size), string(g.Quorum), g.Layout(), describeSurvival(g), g.Reason,
		}
	})
}

// describeSurvival lists the levels that a group survives, with a question mark where that is unproven.
func describeSurvival(g *verdict.Group) string {
	var names []string
	for _, l := range g.Levels {
		switch l.Outcome {
		case survival.Survives:
			names = append(names, topology.LevelName(l.Key))
		case survival.Unproven:
			names = append(names, topology.LevelName(l.Key)+"?")
		}
	}
	return cmp.Or(strings.Join(names, ","), "<none>")
}

func describeMembers(g *verdict.Group) string {
	var members []string
	for _, m := range g.Members {
		members = append(members, m.String())
	}
	return strings.Join(members, ", ")
}

func printMoves(out *bytes.Buffer, r *audit.Report) {
	heading := "\nFewest changes that survive more (free room is not checked):\n"
	for _, g := range r.Groups {
		if len(g.Moves) > 0 {
			fmt.Fprintf(out, "%s  %s\n", heading, printLine(g.Namespace+"/"+g.Name+": "+g.Advice()))
			heading = ""
		}
	}
}

func (o *auditOptions) printDomains(out *bytes.Buffer, r *audit.Report) {
	if len(r.Domains) == 0 {
		return
	}
	rows := [][]string{{"WORST TO LOSE", "GROUPS DOWN", "DEGRADED", "PRIMARIES"}}
	for _, d := range r.Domains {
		rows = append(rows, []string{d.Name, strconv.Itoa(d.Down), strconv.Itoa(d.Degraded), strconv.Itoa(d.Primaries)})
	}
	out.WriteString("\n")
	o.printRows(out, rows, -1, nil)
}

func (o *auditOptions) printLoss(out *bytes.Buffer, r *audit.Report, namespace string) {
	affected := slices.DeleteFunc(slices.Clone(r.Groups), func(g *verdict.Group) bool {
		return g.AfterLoss.Effect == verdict.Unaffected && o.output != "wide"
	})
	if len(affected) > 0 {
		o.groupTable(out, affected, namespace, []string{"EFFECT", "READY", "LEFT", "NEEDS", "QUORUM", "VERDICT"}, func(g *verdict.Group) []string {
			return []string{
				string(g.AfterLoss.Effect), fmt.Sprint(g.Ready, "/", g.Size), strconv.Itoa(g.AfterLoss.Ready), strconv.Itoa(g.NeededAfterLoss),
				string(g.Quorum), string(g.Verdict),
			}
		})
		out.WriteString("\n")
	}
	fmt.Fprintf(out, "Without %s (%s): %s.\n", printLine(strings.Join(slices.Concat(o.lose, o.loseNodes), " and ")),
		quantity(r.LostNodes, "node"), tally(r.Groups, verdict.Effects(), func(g *verdict.Group) verdict.Effect { return g.AfterLoss.Effect }))
}
