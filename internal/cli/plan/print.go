package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/text"
)

// printer writes a forecast for people.
type printer struct {
	painter terminal.Painter
	wide    bool
}

func (p printer) render(forecast *Forecast) string {
	sheet := &output.Sheet{Indent: "  "}
	for _, workload := range forecast.Workloads {
		p.workload(sheet, workload)
	}
	if len(forecast.Workloads) == 0 {
		sheet.Printf("The manifest asks for no pods.\n\n")
	}
	for _, note := range forecast.Notes {
		sheet.Printf("Note: %s.\n", terminal.Line(note))
	}
	sheet.Printf("Not simulated: %s.\n", strings.Join(forecast.NotSimulated, "; "))
	return sheet.String()
}

func (p printer) workload(sheet *output.Sheet, workload *Workload) {
	name := p.painter.Paint(terminal.Bold, terminal.Line(workload.Namespace+"/"+workload.Name))
	sheet.Printf("%s: %s%s\n", name, p.outcome(workload), terminal.Line(spreadClause(workload)))
	sheet.Field("Pods", podLines(workload)...)
	p.membership(sheet, workload)
	explain.PrintDiagnosis(sheet, workload.Diagnosis, p.wide)
	sheet.Field("Warning", workload.Warning)
	sheet.Printf("\n")
}

// membership writes the groups and caps where they may explain a pod without a node. Where all is well, it only
// confirms that a PlacementPolicy was applied.
func (p printer) membership(sheet *output.Sheet, workload *Workload) {
	if workload.Membership == nil {
		return
	}
	if workload.Placed != All || p.wide {
		explain.PrintMembership(sheet, workload.Membership)
		return
	}
	if workload.Membership.Policy.Name != "" {
		explain.PrintPolicy(sheet, workload.Membership.Policy)
	}
}

func (p printer) outcome(workload *Workload) string {
	placed := 0
	for _, pod := range workload.Pods {
		if pod.Node != "" {
			placed++
		}
	}
	counted := fmt.Sprintf("%d of %s would run", placed, text.Count(len(workload.Pods), "pod"))
	switch workload.Placed {
	case All:
		return p.painter.Paint(terminal.Green, counted)
	case Some:
		return p.painter.Paint(terminal.Yellow, counted)
	case None:
		return p.painter.Paint(terminal.Red, "would not start")
	default:
		return p.painter.Paint(terminal.Cyan, "unknown")
	}
}

// spreadClause gives "; members by zone: a=2 b=1". It is empty for a spread by node, which the lines of the pods show.
func spreadClause(workload *Workload) string {
	level := topology.LevelName(workload.Level)
	if len(workload.Spread) == 0 || level == "node" {
		return ""
	}
	var counts []string
	for _, domain := range slices.Sorted(maps.Keys(workload.Spread)) {
		counts = append(counts, fmt.Sprintf("%s=%d", domain, workload.Spread[domain]))
	}
	return "; members by " + level + ": " + strings.Join(counts, " ")
}

// podLines has the pods' names in one column, and what becomes of them in another.
func podLines(workload *Workload) []string {
	runs := runsOf(workload.Pods)
	width := 0
	for _, run := range runs {
		width = max(width, len(run.name()))
	}
	level := topology.LevelName(workload.Level)
	var lines []string
	for _, run := range runs {
		lines = append(lines, fmt.Sprintf("%-*s  %s", width, run.name(), describeFate(run[0], level)))
	}
	return lines
}

// podRun is the pods that share a line: one that has a node, or neighbours that have none and are in the same state.
type podRun []Pod

func runsOf(pods []Pod) []podRun {
	var runs []podRun
	for _, pod := range pods {
		last := len(runs) - 1
		if last >= 0 && runs[last].takes(pod) {
			runs[last] = append(runs[last], pod)
		} else {
			runs = append(runs, podRun{pod})
		}
	}
	return runs
}

func (r podRun) takes(next Pod) bool {
	return r[0].Node == "" && r[0].State == next.State
}

// name gives "db-0", "db-0, db-1" or "db-0 to db-4".
func (r podRun) name() string {
	switch len(r) {
	case 1:
		return r[0].Name
	case 2:
		return r[0].Name + ", " + r[1].Name
	default:
		return r[0].Name + " to " + r[len(r)-1].Name
	}
}

// describeFate gives "goes to n1 (zone a), preempting shop/web-0".
func describeFate(pod Pod, level string) string {
	fate := describeState(pod)
	if pod.Domain != "" && level != "node" {
		fate += " (" + level + " " + pod.Domain + ")"
	}
	if len(pod.Preempts) > 0 {
		fate += ", preempting " + strings.Join(pod.Preempts, ", ")
	}
	return fate
}

func describeState(pod Pod) string {
	switch pod.State {
	case Placed:
		return "goes to " + pod.Node
	case Stays:
		return "stays on " + pod.Node
	case Pending:
		return "Pending"
	case NotCreated:
		return "not created until the pod before is ready"
	case Refused:
		return "refused"
	default:
		return "unknown"
	}
}
