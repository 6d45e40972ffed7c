package report

import (
	"fmt"
	"slices"
	"strings"
)

const (
	decisionColumn = "Decision p50 / p99, ms"
	attemptColumn  = "Attempt p50 / p99, ms"
	evennessColumn = "Unevenness CPU / disk"
)

// section is one piece of the report. Its key names its markers in the docs.
type section struct{ key, title, text string }

// measurements returns the sections that give what was measured. It leaves out those for which nothing was.
func (r *Results) measurements() []section {
	return slices.DeleteFunc([]section{
		{key: "machine", title: "Machine", text: r.Machine + "\n"},
		{key: "cost", title: "Cost", text: r.costTable()},
		{key: "upstream", title: "scheduler_perf", text: r.upstreamTable()},
		{key: "quality", title: "Placement quality", text: r.qualityTable()},
	}, func(s section) bool { return strings.TrimSpace(s.text) == "" })
}

// Markdown returns every table, each under a heading.
func (r *Results) Markdown() string {
	sections := r.measurements()
	if targets := r.targetTable(); targets != "" {
		sections = append(sections, section{title: "Targets", text: targets})
	}
	var text strings.Builder
	for _, s := range sections {
		fmt.Fprintf(&text, "\n## %s\n\n%s", s.title, s.text)
	}
	return text.String()
}

func (r *Results) costTable() string {
	var order []string
	for i := range r.Costs {
		order = append(order, r.Costs[i].Workload)
	}
	costs := slices.Clone(r.Costs)
	slices.SortStableFunc(costs, func(a, b Cost) int { return slices.Index(order, a.Workload) - slices.Index(order, b.Workload) })

	var rows [][]string
	for i := range costs {
		c := &costs[i]
		if c.Workload == Plan {
			continue // It has only one figure, which is reported apart.
		}
		name := c.Workload
		if c.Background > 0 {
			name += " (" + whole(c.Background) + ")"
		}
		var cpu, memory string
		ours := r.cost(c.Workload, Berth, c.Nodes)
		if ours != nil && c.Scheduler != Berth {
			cpu = ratio(cpuRatio(ours, c))
			memory = ratio(memoryRatio(ours, c))
		}
		rows = append(rows, []string{
			name, whole(c.Nodes), c.Scheduler, whole(c.Pods), figure(1000 * c.CPUPerPod()), cpu, whole(int(c.PeakBytes >> 20)), memory,
			figure(c.PodsPerSecond()), c.Decision.String(), c.Attempt.String(), c.Evenness.String(),
		})
	}
	return table([]string{
		"Workload", "Nodes", "Scheduler", "Pods", "CPU ms/pod", "Berth ÷ this", "Peak MiB", "Berth ÷ this", "Pods/s",
		decisionColumn, attemptColumn, evennessColumn,
	}, rows)
}

func (r *Results) upstreamTable() string {
	var rows [][]string
	ours := map[string]float64{}
	for _, u := range r.Upstream {
		relative := ""
		if u.Scheduler == Berth {
			ours[u.Workload] = u.PodsPerSecond
		} else {
			relative = ratio(ours[u.Workload] / u.PodsPerSecond)
		}
		rows = append(rows, []string{
			u.Workload, whole(u.Nodes), u.Scheduler, whole(u.Pods), figure(u.PodsPerSecond), relative, u.Decision.String(), u.Attempt.String(),
		})
	}
	return table([]string{"Workload", "Nodes", "Scheduler", "Pods", "Pods/s", "Berth ÷ this", decisionColumn, attemptColumn}, rows)
}

func (r *Results) qualityTable() string {
	var rows [][]string
	for _, percent := range r.fills() {
		for _, scheduler := range []string{Berth, Stock, Gangs} {
			if sum, fleets := r.total(scheduler, percent); fleets > 0 {
				share := func(n int) string { return fmt.Sprintf("%d (%.0f%%)", n, 100*float64(n)/float64(sum.Groups)) }
				rows = append(rows, []string{
					fmt.Sprintf("%d%%", percent), fmt.Sprintf("%d of %d nodes", fleets, sum.Nodes), scheduler, whole(sum.Groups),
					share(sum.Whole), share(sum.ZoneSafe), whole(sum.Stuck), whole(sum.FailedProvisionings), sum.Evenness.String(),
				})
			}
		}
	}
	return table([]string{
		"Full", "Fleets", "Scheduler", "Groups", "Whole", "Whole and zone-safe", "Pods stuck", "Failed provisionings", evennessColumn,
	}, rows)
}

func (r *Results) fills() []int {
	var fills []int
	for _, f := range r.Fleets {
		fills = append(fills, f.Percent)
	}
	slices.Sort(fills)
	return slices.Compact(fills)
}

func (r *Results) targetTable() string {
	var rows [][]string
	for _, t := range r.targets() {
		rows = append(rows, []string{t.what, t.where, t.show(t.limit), t.show(t.value), t.outcome()})
	}
	return table([]string{"Target", "Measured on", "At most", "Measured", "Verdict"}, rows)
}
