package report

import (
	"fmt"
	"slices"
	"strings"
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
	var rows [][]string
	for _, row := range r.rows() {
		c := row[0]
		if c.Workload == Plan {
			continue // It has only one figure, which is reported apart.
		}
		name := c.Workload
		if c.Background > 0 {
			name += " (" + whole(c.Background) + ")"
		}
		var byStock, byFloor string
		if c.Scheduler == Berth {
			byStock = ratio(row.against(r.peer(c, Stock), Cost.CPUPerPod))
			byFloor = ratio(row.against(r.peer(c, Floor), Cost.CPUPerPod))
		}
		rows = append(rows, []string{
			name, whole(c.Nodes), c.Scheduler, whole(c.Pods), row.of(Cost.CPUPerPod).times(1000).String(), byStock, byFloor,
			row.of(Cost.peakBytes).times(1.0 / (1 << 20)).String(), row.of(Cost.PodsPerSecond).String(),
			row.of(func(c Cost) float64 { return 1000 * c.Decision.P99 }).String(),
			row.of(func(c Cost) float64 { return 1000 * c.VolumeToPod.P99 }).String(),
		})
	}
	return table([]string{
		"Workload", "Nodes", "Scheduler", "Pods", "CPU ms/pod", "÷ stock", "÷ floor", "Peak MiB", "Pods/s",
		"Decision p99, ms", "Volume to pod p99, ms",
	}, rows)
}

func (r *Results) upstreamTable() string {
	var rows [][]string
	for _, row := range r.upstreamRows() {
		u := row[0]
		byStock := ""
		if u.Scheduler == Berth {
			byStock = ratio(row.against(r.upstream(u, Stock), Upstream.podsPerSecond))
		}
		rows = append(rows, []string{
			u.Workload, whole(u.Nodes), u.Scheduler, whole(u.Pods), row.of(Upstream.podsPerSecond).String(), byStock,
			row.of(func(u Upstream) float64 { return 1000 * u.Decision.P99 }).String(),
			row.of(func(u Upstream) float64 { return 1000 * u.Attempt.P99 }).String(),
		})
	}
	return table([]string{"Workload", "Nodes", "Scheduler", "Pods", "Pods/s", "÷ stock", "Decision p99, ms", "Attempt p99, ms"}, rows)
}

func (r *Results) qualityTable() string {
	var rows [][]string
	for _, percent := range r.fills() {
		for _, scheduler := range Placers {
			fleets := r.fleets(scheduler, percent)
			if len(fleets) == 0 {
				continue
			}
			sum := total(fleets)
			byRun := runs[runs[Fleet]](grouped(fleets, func(f Fleet) any { return f.Run }))
			rows = append(rows, []string{
				fmt.Sprintf("%d%%", percent), fmt.Sprintf("%d of %d nodes", len(fleets), sum.Nodes), scheduler, whole(sum.Groups),
				fmt.Sprintf("%d (%.1f%%)", sum.ZoneSafe, sum.zoneSafePercent()),
				byRun.of(func(run runs[Fleet]) float64 { return total(run).zoneSafePercent() }).String(),
				whole(sum.Stuck), whole(sum.FailedProvisionings), sum.Evenness.String(),
			})
		}
	}
	return table([]string{
		"Full", "Fleets", "Scheduler", "Groups", "Whole and zone-safe", "% in a run", "Pods stuck", "Failed provisionings",
		"Unevenness CPU / disk",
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
