package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	introduction = "The same databases on equal sets of nodes. Under Berth they set only schedulerName: berth. " +
		"Under the stock scheduler they have required host anti-affinity and a hard zone spread of maxSkew 1. " +
		"The control plane and both schedulers are real; the kubelet and the CSI driver, whose volumes are local " +
		"to a node, are simulated. Every outcome is read back from the API."
	legend = "●0 member 0 runs here    ○0 it has a volume here, but does not run    up: a majority still runs"
	// nodeWidth is the room that a node takes in a zone's column.
	nodeWidth = 4
)

func drawReport(results []result, p palette) string {
	var out strings.Builder
	out.WriteString("\n" + wrap("", introduction) + "\n" + legend + "\n")
	for i, r := range results {
		out.WriteString("\n" + heading(fmt.Sprintf("%d. %s", i+1, r.scene.title), p))
		out.WriteString(wrap("", r.scene.setting+" (manifests/examples/"+r.scene.manifest+")") + "\n")
		out.WriteString(drawMap(r.outcomes, p) + "\n")
		for _, o := range r.outcomes {
			out.WriteString(drawTroubles(o, p))
		}
		out.WriteString(wrap("  Note:  ", r.scene.caveat))
	}
	out.WriteString("\n" + heading("Summary", p) + drawSummary(results, p))
	out.WriteString("\nA volume is stranded when its member does not run, or its database has no majority.\n")
	out.WriteString("To try your own manifests with kubectl: make sandbox\n")
	return out.String()
}

func heading(title string, p palette) string {
	return p.bold(title) + " " + p.faint(strings.Repeat("─", max(0, columns-width(title)-1))) + "\n"
}

// drawMap draws a row for each database of each outcome, and a column for each node. The outcomes have equal nodes.
func drawMap(outcomes []outcome, p palette) string {
	bar := p.faint("│")
	zones := outcomes[0].zones()
	rows := mapHeader(outcomes[0], bar)
	for _, o := range outcomes {
		title := p.bold(o.scheduler)
		for _, d := range o.databases {
			row := []string{title, d.name}
			title = "" // Only a scheduler's first row names it.
			for _, zone := range zones {
				row = append(row, bar, acrossZone(o.places, zone, func(at place) string { return drawNode(d, at, p) }))
			}
			row = append(row, bar, drawShare(d.running(), len(d.members), p))
			for _, zone := range zones {
				row = append(row, drawLoss(d, zone, p))
			}
			rows = append(rows, row)
		}
	}
	return strings.Join(align(rows), "")
}

// mapHeader returns the two rows that name a map's columns. The first two columns, for the scheduler and the database,
// have no name.
func mapHeader(o outcome, bar string) [][]string {
	upper := []string{"", ""}
	lower := []string{"", ""}
	for _, zone := range o.zones() {
		upper = append(upper, bar, "zone "+zone)
		lower = append(lower, bar, acrossZone(o.places, zone, func(at place) string { return at.node }))
	}
	upper = append(upper, bar, "members")
	lower = append(lower, bar, "running")
	for _, zone := range o.zones() {
		upper = append(upper, "without")
		lower = append(lower, "zone "+zone)
	}
	return [][]string{upper, lower}
}

// acrossZone puts the cells of a zone's nodes side by side.
func acrossZone(places []place, zone string, cell func(place) string) string {
	var cells strings.Builder
	for _, at := range places {
		if at.zone == zone {
			text := cell(at)
			cells.WriteString(text + strings.Repeat(" ", max(1, nodeWidth-width(text))))
		}
	}
	return strings.TrimRight(cells.String(), " ")
}

func drawNode(d database, at place, p palette) string {
	var marks strings.Builder
	for ordinal, m := range d.members {
		if m.place != at {
			continue
		}
		if m.state == running {
			marks.WriteString(p.judge(true, fmt.Sprint("●", ordinal)))
		} else {
			marks.WriteString(p.judge(false, fmt.Sprint("○", ordinal)))
		}
	}
	if marks.Len() == 0 {
		return p.faint("·")
	}
	return marks.String()
}

// drawLoss says whether a database would still serve without a zone.
func drawLoss(d database, zone string, p palette) string {
	hasData := slices.ContainsFunc(d.members, func(m member) bool { return m.volumes > 0 })
	switch {
	case d.running() == 0 && !hasData:
		return p.faint("-") // It has not started, so it has nothing to lose.
	case d.survives(zone):
		return p.judge(true, "up")
	default:
		return p.judge(false, "DOWN")
	}
}

func drawShare(part, whole int, p palette) string {
	return p.judge(part == whole, fmt.Sprintf("%d of %d", part, whole))
}

// drawTroubles says who is stuck and why, and how many volumes failed. Members with one reason share it.
func drawTroubles(o outcome, p palette) string {
	var reasons []string
	stuck := map[string][]string{}
	for _, d := range o.databases {
		for _, m := range d.members {
			if m.state != refused {
				continue
			}
			if stuck[m.reason] == nil {
				reasons = append(reasons, m.reason)
			}
			stuck[m.reason] = append(stuck[m.reason], m.name+" ("+holding(m)+")")
		}
	}

	lead := "  " + p.bold(o.scheduler+":") + " "
	indent := strings.Repeat(" ", width(lead))
	var out strings.Builder
	out.WriteString(lead + "Failed attempts to make a volume: " + strconv.Itoa(o.failedVolumes) + ".")
	if len(reasons) == 0 {
		out.WriteString(" No member is stuck.")
	}
	out.WriteString("\n")
	for _, reason := range reasons {
		out.WriteString(wrap(indent, "Stuck: "+strings.Join(stuck[reason], ", ")))
		out.WriteString(wrap(indent+"  ", `"`+reason+`"`))
	}
	return out.String()
}

func holding(m member) string {
	switch {
	case m.volumes == 0:
		return "no volume"
	case m.volumes < m.claims:
		return fmt.Sprintf("%d of %d volumes on %s", m.volumes, m.claims, m.place.node)
	default:
		return "data on " + m.place.node
	}
}

func drawSummary(results []result, p palette) string {
	rows := [][]string{
		{"", "", "members", "databases that survive", "volumes", "volumes"},
		{"", "", "running", "the loss of any zone", "failed", "stranded"},
	}
	for i, r := range results {
		title := fmt.Sprintf("%d. %s", i+1, r.scene.title)
		for _, o := range r.outcomes {
			t := o.totals()
			rows = append(rows, []string{
				title, p.bold(o.scheduler), drawShare(t.running, t.members, p), drawShare(t.safe, t.databases, p),
				p.judge(t.failed == 0, strconv.Itoa(t.failed)), p.judge(t.stranded == 0, strconv.Itoa(t.stranded)),
			})
			title = ""
		}
	}
	return strings.Join(align(rows), "")
}
