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
			cost(Local, Berth, 500, 100, 0.4, 100),
			cost(Local, Berth, 5000, 100, 1, 320), cost(Local, Stock, 5000, 3, 18, 200),
			cost(NoVolumes, Berth, 5000, 100, 0.6, 200), cost(NoVolumes, Stock, 5000, 100, 1, 200), cost(NoVolumes, Gangs, 5000, 100, 0.75, 100),
			cost(Live, Berth, 5000, 100, 1, 200), cost(Blocked, Berth, 5000, 100, 1.2, 200),
		},
		Fleets: []Fleet{
			{Scheduler: Berth, Percent: 70, Groups: 10, Whole: 10, ZoneSafe: 10, Evenness: Evenness{0.1, 0.3}},
			{Scheduler: Berth, Percent: 70, Groups: 12, Whole: 12, ZoneSafe: 11, Evenness: Evenness{0.2, 0.3}},
			{Scheduler: Stock, Percent: 70, Groups: 22, FailedProvisionings: 9, Evenness: Evenness{0.2, 0.2}},
		},
	}
	r.cost(Blocked, Berth, 5000).Background = 100
	return r
}

func TestTargets(t *testing.T) {
	var got []string
	for _, target := range invented().targets() {
		got = append(got, strings.Join([]string{target.what, target.where, target.show(target.value), target.outcome()}, "; "))
	}
	want := []string{
		"CPU per pod ÷ stock's; local, 5,000 nodes; 1/600; met",
		"CPU per pod ÷ stock's; no-volumes, 5,000 nodes; 0.60; missed",
		"Growth of CPU per pod; local, 500 to 5,000 nodes; 2.50; missed",
		"Time per pod, with ÷ without; 100 unplaceable groups; 1.20; met (not the target's size)",
		"CPU per pod, with ÷ without; 100 unplaceable groups; 1.20; met (not the target's size)",
		"Peak memory ÷ stock's, at worst; local, 5,000 nodes, stock; 1.60; missed",
		"CPU per pod ÷ a peer's, at worst; no-volumes, 5,000 nodes, gangs; 0.80; met",
		"Time per pod ÷ a peer's, at worst; no-volumes, 5,000 nodes, gangs; 0.80; met",
		"Groups not whole and zone-safe; fleets 70% full; 1; missed",
		"Failed provisionings; fleets 70% full; 0; met",
		"Unevenness of CPU ÷ stock's; fleets 70% full; 0.75; met",
		"Unevenness of disk ÷ stock's; fleets 70% full; 1.50; missed",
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
