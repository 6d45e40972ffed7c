package main

import (
	"strings"
	"testing"
)

func halfProvisioned(reason string) outcome {
	stuck := on("b1", refused)
	stuck.name, stuck.claims, stuck.reason = "db-1", 2, reason
	o := outcomeOf(on("a2", running), stuck, on("c1", running))
	o.failedVolumes = 4
	return o
}

func TestDrawMap(t *testing.T) {
	waiting := outcomeOf(member{state: refused}, member{state: queued}, member{state: queued})
	waiting.scheduler = "Berth"
	want := `
             │  zone a  │  zone b  │  zone c  │  members  without  without  without
             │  a1  a2  │  b1      │  c1      │  running  zone a   zone b   zone c
  Stock  db  │  ·   ●0  │  ○1      │  ●2      │  2 of 3   DOWN     up       DOWN
  Berth  db  │  ·   ·   │  ·       │  ·       │  0 of 3   -        -        -
`
	if got := "\n" + drawMap([]outcome{halfProvisioned("no room"), waiting}, palette{}); got != want {
		t.Errorf("got%swant%s", got, want)
	}
}

func TestDrawTroubles(t *testing.T) {
	o := halfProvisioned("no room")
	o.databases[0].members[2] = member{name: "db-2", state: refused, reason: "no room"}
	want := `
  Stock: Failed attempts to make a volume: 4.
         Stuck: db-1 (1 of 2 volumes on b1), db-2 (no volume)
           "no room"
`
	if got := "\n" + drawTroubles(o, palette{}); got != want {
		t.Errorf("got%swant%s", got, want)
	}
}

func TestReportFitsAndColourChangesNothingElse(t *testing.T) {
	results := make([]result, len(scenes))
	for i, s := range scenes {
		results[i] = result{scene: s, outcomes: []outcome{halfProvisioned(strings.Repeat("a long reason ", 30))}}
	}
	plain, coloured := drawReport(results, palette{}), drawReport(results, palette{enabled: true})
	if strings.Contains(plain, "\x1b") {
		t.Error("the plain report has colour")
	}
	if coloured == plain || colourCode.ReplaceAllString(coloured, "") != plain {
		t.Errorf("want the plain report with colour added, got\n%s", coloured)
	}
	for line := range strings.SplitSeq(plain, "\n") {
		if width(line) > columns {
			t.Errorf("%d columns: %s", width(line), line)
		}
	}
}
