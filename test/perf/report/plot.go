package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The plot's measures, in pixels.
const (
	panelWidth, panelGap = 180, 30
	plotLeft             = 60
	plotTop, plotBottom  = 70, 310
	plotHeight           = 360
	// inset keeps the first and last points off a panel's edges.
	inset = 18
)

var lines = []struct{ scheduler, label, colour string }{
	{scheduler: Berth, label: "Berth", colour: "#0072b2"},
	{scheduler: Stock, label: "stock", colour: "#d55e00"},
	{scheduler: Floor, label: "floor", colour: "#666666"},
}

// logScale maps the values from low to high onto the pixels from start to end.
type logScale struct{ low, high, start, end float64 }

func (s logScale) at(v float64) float64 {
	if s.low == s.high {
		return (s.start + s.end) / 2
	}
	return s.start + (s.end-s.start)*math.Log(v/s.low)/math.Log(s.high/s.low)
}

// plotted returns the measurements that the plot shows, smallest cluster first. Each has the median CPU of its runs.
func (r *Results) plotted() []Cost {
	var costs []Cost
	for _, row := range r.rows() {
		c := row[0]
		c.CPUSeconds = row.of(func(run Cost) float64 { return run.CPUSeconds }).median
		if slices.Contains(scaling, c.Workload) && c.Scheduler != Gangs && c.CPUSeconds > 0 {
			costs = append(costs, c)
		}
	}
	slices.SortStableFunc(costs, func(a, b Cost) int { return a.Nodes - b.Nodes })
	return costs
}

// Plot returns an SVG of CPU per pod against nodes, with one panel for each workload. Both axes are logarithmic.
func (r *Results) Plot() string {
	costs := r.plotted()
	y := logScale{low: 1, high: 10, start: plotBottom, end: plotTop}
	for i := range costs {
		decade := math.Log10(1000 * costs[i].CPUPerPod())
		y.low = min(y.low, math.Pow(10, math.Floor(decade)))
		y.high = max(y.high, math.Pow(10, math.Ceil(decade)))
	}

	var svg strings.Builder
	width := plotLeft + len(scaling)*(panelWidth+panelGap)
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">`+"\n",
		width, plotHeight)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	label(&svg, plotLeft, 24, `font-size="15"`, "Scheduler CPU per pod, in milliseconds")
	label(&svg, float64(width)/2, plotHeight-10, `text-anchor="middle"`, "nodes")
	for i, line := range lines {
		label(&svg, float64(width-280+60*i), 24, fmt.Sprintf(`fill=%q font-weight="bold"`, line.colour), line.label)
	}
	for tick := y.low; tick < 2*y.high; tick *= 10 {
		label(&svg, plotLeft-8, y.at(tick)+4, `text-anchor="end"`, fmt.Sprintf("%g", tick))
	}
	for i, workload := range scaling {
		own := slices.DeleteFunc(slices.Clone(costs), func(c Cost) bool { return c.Workload != workload })
		drawPanel(&svg, float64(plotLeft+i*(panelWidth+panelGap)), y, workload, own)
	}
	return svg.String() + "</svg>\n"
}

func drawPanel(svg *strings.Builder, left float64, y logScale, title string, costs []Cost) {
	label(svg, left+panelWidth/2, plotTop-12, `text-anchor="middle" font-weight="bold"`, title)
	for tick := y.low; tick < 2*y.high; tick *= 10 {
		fmt.Fprintf(svg, `<path d="M%.1f %.1fh%d" stroke="#dddddd"/>`+"\n", left, y.at(tick), panelWidth)
	}
	if len(costs) == 0 {
		return
	}
	x := logScale{
		low:   float64(costs[0].Nodes),
		high:  float64(costs[len(costs)-1].Nodes),
		start: left + inset,
		end:   left + panelWidth - inset,
	}
	for i := range costs {
		if i == 0 || costs[i].Nodes != costs[i-1].Nodes {
			label(svg, x.at(float64(costs[i].Nodes)), plotBottom+18, `text-anchor="middle"`, whole(costs[i].Nodes))
		}
	}
	for _, line := range slices.Backward(lines) {
		var points []string
		for i := range costs {
			if c := &costs[i]; c.Scheduler == line.scheduler {
				cx := x.at(float64(c.Nodes))
				cy := y.at(1000 * c.CPUPerPod())
				points = append(points, fmt.Sprintf("%.1f,%.1f", cx, cy))
				fmt.Fprintf(svg, `<circle cx="%.1f" cy="%.1f" r="3.5" fill=%q/>`+"\n", cx, cy, line.colour)
			}
		}
		fmt.Fprintf(svg, `<polyline points=%q fill="none" stroke=%q stroke-width="2"/>`+"\n", strings.Join(points, " "), line.colour)
	}
}

func label(svg *strings.Builder, x, y float64, attributes, text string) {
	fmt.Fprintf(svg, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, text)
}
