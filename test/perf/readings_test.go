package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	"berth.dev/berth/test/perf/report"
)

func TestProcessFigures(t *testing.T) {
	if got, err := parseCPUSeconds("7 (a (b) c) S 1 7 7 0 -1 4194560 900 0 3 0 250 75 11 13 20 0"); err != nil || got != 3.25 {
		t.Errorf("got %v seconds and %v, want 3.25", got, err)
	}
	if got, err := parseBytes("VmPeak:\t 9000 kB\nVmHWM:\t    2048 kB\n", "VmHWM"); err != nil || got != 2<<20 {
		t.Errorf("got %v bytes and %v, want 2 MiB", got, err)
	}
	if _, err := parseCPUSeconds("7 (a) S"); err == nil {
		t.Error("a short line gave a time")
	}
	if _, err := parseBytes("State:\tZ (zombie)\n", "VmHWM"); err == nil {
		t.Error("a process that has ended gave its memory")
	}
}

func TestDataItems(t *testing.T) {
	var got report.Upstream
	err := readDataItems([]byte(`{"dataItems": [
		{"data": {"Average": 250, "Perc50": 9}, "unit": "pods/s", "labels": {"Metric": "SchedulingThroughput"}},
		{"data": {"Perc50": 2, "Perc99": 500}, "unit": "ms", "labels": {"Metric": "scheduler_scheduling_attempt_duration_seconds"}}
	]}`), &got)
	if want := (report.Upstream{PodsPerSecond: 250, Attempt: report.Latency{P50: 0.002, P99: 0.5}}); err != nil || got != want {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestOptions(t *testing.T) {
	o, err := parseOptions(strings.Fields("-nodes 900,300 -size full -schedulers stock"), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(o.nodes, []int{300, 900}) || o.groups != scales["full"].groups || len(o.contenders(report.Placers...)) != 1 {
		t.Errorf("got %+v, want the full size on 300 and 900 nodes, for one scheduler", o)
	}
	for _, args := range []string{"-size huge", "-workloads lokal", "-nodes 5k", "-groups 0", "-fleet-nodes 10", "-fills 100", "full"} {
		if _, err := parseOptions(strings.Fields(args), io.Discard); err == nil {
			t.Errorf("%s was accepted", args)
		}
	}
}
