package report

import (
	"encoding/xml"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// invented returns figures that are made up to exercise the arithmetic.
func invented() *Results {
	cost := func(workload, scheduler string, nodes, pods int, cpu float64, mebibytes int64) Cost {
		return Cost{Workload: workload, Scheduler: scheduler, Nodes: nodes, Pods: pods, CPUSeconds: cpu, Seconds: cpu, PeakBytes: mebibytes << 20}
	}
	r := &Results{
		Machine: "an abacus",
		Costs: []Cost{
			cost(NoVolumes, Berth, 10, 100, 0.1, 100), cost(NoVolumes, Stock, 10, 100, 0.2, 100),
			cost(Local, Berth, 5000, 100, 0.1, 320), cost(Local, Berth, 5000, 100, 0.3, 320), cost(Local, Berth, 5000, 100, 9, 320),
			cost(Local, Floor, 5000, 100, 0.1, 100), cost(Local, Stock, 5000, 3, 18, 200),
			cost(Preferred, Berth, 5000, 100, 0.2, 200), cost(NoVolumes, Stock, 5000, 100, 1, 200), cost(NoVolumes, Gangs, 5000, 100, 0.75, 100),
			cost(Churn, Berth, 5000, 100, 1, 200), cost(Blocked, Berth, 5000, 100, 1.2, 200),
		},
		Fleets: []Fleet{
			{Scheduler: Berth, Percent: 70, Groups: 10, Whole: 10, ZoneSafe: 10, Evenness: Evenness{0.1, 0.3}},
			{Scheduler: Berth, Percent: 70, Groups: 12, Whole: 12, ZoneSafe: 11, Evenness: Evenness{0.2, 0.3}},
			{Scheduler: Berth, Percent: 95, Groups: 100, Whole: 98, ZoneSafe: 98},
			{Scheduler: Stock, Percent: 70, Groups: 22, FailedProvisionings: 9, Evenness: Evenness{0.2, 0.2}},
		},
	}
	r.Costs[len(r.Costs)-1].Background = 100
	return r
}

func TestTargets(t *testing.T) {
	var got []string
	for _, target := range invented().targets() {
		got = append(got, strings.Join([]string{target.what, target.where, target.show(target.value), target.outcome()}, "; "))
	}
	want := []string{
		"CPU per pod ÷ stock's; no-volumes, 10 nodes; 1/2.00; met",
		"CPU per pod ÷ stock's; local, 5,000 nodes; 1/2,000; met",
		"CPU per pod ÷ stock's; preferred, 5,000 nodes; 1/5.00; missed",
		"CPU per pod ÷ the floor's; local, 5,000 nodes; 3.00; missed",
		"Peak memory ÷ stock's, at worst; local, 5,000 nodes, stock; 1.60; missed",
		"CPU per pod ÷ a peer's, at worst; no-volumes, 10 nodes, stock; 1/2.00; met",
		"Time per pod ÷ a peer's, at worst; no-volumes, 10 nodes, stock; 1/2.00; met",
		"Time per pod, with ÷ without; 100 unplaceable groups, under churn; 1.20; met (not the target's size)",
		"CPU per pod, with ÷ without; 100 unplaceable groups, under churn; 1.20; met (not the target's size)",
		"Percent of groups not whole and zone-safe; fleets 70% full; 4.55; missed",
		"Failed provisionings; fleets 70% full; 0; met",
		"Unevenness of CPU ÷ stock's; fleets 70% full; 0.75; met",
		"Unevenness of disk ÷ stock's; fleets 70% full; 1.50; missed",
		"Percent of groups not whole and zone-safe; fleets 95% full; 2; met",
		"Failed provisionings; fleets 95% full; 0; met",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestNothingMeasuredReportsNothing(t *testing.T) {
	if got := new(Results).Markdown(); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestFigures(t *testing.T) {
	for v, want := range map[float64]string{0: "-", math.Inf(1): "-", 0.456: "0.46", 9.999: "10.0", 99.96: "100", 1006090.4: "1,006,090"} {
		if got := figure(v); got != want {
			t.Errorf("%v is written %q, want %q", v, got, want)
		}
	}
}

func TestAFigureIsTheMedianOfItsRunsWithTheirRange(t *testing.T) {
	for want, values := range map[string]runs[float64]{
		"-":                nil,
		"2.00":             {2},
		"2.50 (1.00–9.00)": {9, 1, 3, 2},
		"3.00 (1.00–9.00)": {9, 1, 3},
	} {
		if got := values.of(func(v float64) float64 { return v }).String(); got != want {
			t.Errorf("%v is written %q, want %q", values, got, want)
		}
	}
}

func TestPlot(t *testing.T) {
	if got := (logScale{low: 1, high: 100, start: 300, end: 100}).at(10); math.Abs(got-200) > 1e-9 {
		t.Errorf("the middle decade is at %v, want 200", got)
	}
	var svg struct {
		Points []struct {
			X float64 `xml:"cx,attr"`
			Y float64 `xml:"cy,attr"`
		} `xml:"circle"`
	}
	if err := xml.Unmarshal([]byte(invented().Plot()), &svg); err != nil || len(svg.Points) != 6 {
		t.Fatalf("got %d points and %v, want 6", len(svg.Points), err)
	}
	for _, p := range svg.Points {
		if inside := p.X > plotLeft && p.Y >= plotTop && p.Y <= plotBottom; !inside {
			t.Errorf("point %v is off the plot", p)
		}
	}
}

func TestDocsTakeEveryTable(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/" + pageFile)
	if err != nil {
		t.Fatal(err)
	}
	dir, r := t.TempDir(), invented()
	r.Upstream = []Upstream{{Workload: Local, Scheduler: Berth}}
	r.Costs = append(r.Costs, Cost{Workload: Plan, Scheduler: Berth, Nodes: 5000, DecisionSeconds: 0.25})
	if err := os.WriteFile(filepath.Join(dir, pageFile), page, 0o600); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if err := r.WriteDocs(dir); err != nil {
			t.Fatal(err)
		}
	}
	if page, err = os.ReadFile(filepath.Clean(filepath.Join(dir, pageFile))); err != nil {
		t.Fatal(err)
	}
	for _, s := range r.pageSections() {
		if n := strings.Count(string(page), s.text); n != 1 {
			t.Errorf("the page has %s %d times", s.key, n)
		}
	}
	if !strings.Contains(string(page), "on 5,000 nodes takes 0.25 seconds") {
		t.Error("the page lacks the time of the plan")
	}
	if targets := r.targetTable(); strings.Contains(string(page), targets) || !strings.Contains(r.Markdown(), targets) {
		t.Error("the targets belong in the run's own report, and not on the page")
	}
	if _, err := splice("<!-- end cost --> <!-- begin cost -->", "cost", ""); err == nil {
		t.Error("markers in the wrong order were accepted")
	}
}
