package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"berth.dev/berth/test/perf/report"
)

// scale is how large a run is.
type scale struct {
	// runs is how often each figure is measured.
	runs  int
	nodes []int
	// groups is how many a measurement places, and blocked how many unplaceable ones wait beside them.
	groups, blocked int
	// returning is how many members a zone has, in the workload in which it returns.
	returning int
	// residents is how many members the fuller of the two occupied clusters holds. The other holds a tenth.
	residents int

	upstreamNodes []int
	upstreamPods  int

	seeds, fleetNodes int
	// settle is how long the fleets must stand still to count as finished.
	settle time.Duration
}

var scales = map[string]scale{
	"quick": {
		runs:          1,
		nodes:         []int{10, 150},
		groups:        60,
		blocked:       50,
		returning:     50,
		residents:     900,
		upstreamNodes: []int{200},
		upstreamPods:  900,
		seeds:         1,
		fleetNodes:    12,
		settle:        15 * time.Second,
	},
	"full": {
		runs:          3,
		nodes:         []int{10, 150, 5000},
		groups:        300,
		blocked:       1000,
		returning:     1000,
		residents:     30000,
		upstreamNodes: []int{5000},
		upstreamPods:  1500,
		seeds:         2,
		fleetNodes:    18,
		settle:        20 * time.Second,
	},
}

// options are the command's flags, which newFlags explains, and root, which is the repository.
type options struct {
	scale
	parts, workloads, schedulers []string
	fills                        []int
	firstSeed                    uint64
	profile, docs                bool
	root, out, load              string
}

func parseOptions(args []string, usage io.Writer) (*options, error) {
	// The size gives the defaults of other flags, wherever it stands among them. So it is read first.
	size := "quick"
	if err := newFlags(&options{}, &size, usage).Parse(args); err != nil {
		return nil, err
	}
	preset, ok := scales[size]
	if !ok {
		return nil, fmt.Errorf("-size is %q; use quick or full", size)
	}
	o := &options{scale: preset}
	flags := newFlags(o, &size, usage)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	slices.Sort(o.nodes)
	o.nodes = slices.Compact(o.nodes)
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case min(o.runs, o.groups, o.blocked, o.returning, o.seeds) < 1 || o.settle <= 0:
		return nil, errors.New("-runs, -groups, -blocked, -returning, -seeds and -settle must be positive")
	case o.residents < 10*groupSize:
		return nil, fmt.Errorf("-residents must be at least %d", 10*groupSize)
	case o.fleetNodes < 9 || o.fleetNodes%len(zones) != 0:
		return nil, errors.New("-fleet-nodes must be a multiple of 3, and at least 9")
	}
	return o, nil
}

func newFlags(o *options, size *string, usage io.Writer) *flag.FlagSet {
	flags := flag.NewFlagSet("perf", flag.ContinueOnError)
	flags.SetOutput(usage)
	for _, p := range parts {
		o.parts = append(o.parts, p.name)
	}
	for _, w := range workloads {
		o.workloads = append(o.workloads, w.name)
	}
	for _, c := range contenders {
		o.schedulers = append(o.schedulers, c.name)
	}
	o.workloads = append(o.workloads, report.Basic)
	o.fills = []int{70, 90, 95}

	flags.StringVar(size, "size", *size, "quick or full, which sets the defaults of the numbers below")
	choiceFlag(flags, &o.parts, "parts")
	choiceFlag(flags, &o.workloads, "workloads")
	choiceFlag(flags, &o.schedulers, "schedulers")
	flags.IntVar(&o.runs, "runs", o.runs, "how often each figure is measured")
	numbersFlag(flags, &o.nodes, "nodes", "the cluster's sizes", 9, 20000)
	numbersFlag(flags, &o.upstreamNodes, "upstream-nodes", "the cluster's sizes in scheduler_perf", 60, 20000)
	flags.IntVar(&o.groups, "groups", o.groups, "the groups of three that a measurement places; a third as many with volumes")
	flags.IntVar(&o.blocked, "blocked", o.blocked, "the unplaceable groups of the workload blocked")
	flags.IntVar(&o.returning, "returning", o.returning, "the members that return in the workload zone-returns")
	flags.IntVar(&o.residents, "residents", o.residents, "the members that resident-many holds; resident-few holds a tenth")
	numbersFlag(flags, &o.fills, "fills", "how full the fleets' disks are, in percent", 10, 95)
	flags.IntVar(&o.seeds, "seeds", o.seeds, "the fleets of each fill, in each run")
	flags.Uint64Var(&o.firstSeed, "first-seed", 1, "the seed of the first fleet")
	flags.IntVar(&o.fleetNodes, "fleet-nodes", o.fleetNodes, "the nodes of a fleet")
	flags.DurationVar(&o.settle, "settle", o.settle, "how long the fleets must stand still to count as finished")
	flags.BoolVar(&o.profile, "profile", false, "save Berth's CPU and heap profiles, metrics and log; this adds to its cost")
	flags.StringVar(&o.out, "out", "", "the directory for results, the plot and profiles (default bin/bench)")
	flags.BoolVar(&o.docs, "docs", false, "write the tables and the plot into docs/reference/")
	flags.StringVar(&o.load, "load", "", "report the results.json of an earlier run, and measure nothing")
	return flags
}

// choiceFlag defines a flag that picks from the values that chosen starts with.
func choiceFlag(flags *flag.FlagSet, chosen *[]string, name string) {
	known := *chosen
	flags.Func(name, "some of "+strings.Join(known, ",")+" (default all)", func(text string) error {
		*chosen = strings.Split(text, ",")
		for _, choice := range *chosen {
			if !slices.Contains(known, choice) {
				return fmt.Errorf("%q is not one of %s", choice, strings.Join(known, ", "))
			}
		}
		return nil
	})
}

func numbersFlag(flags *flag.FlagSet, numbers *[]int, name, help string, least, most int) {
	flags.Func(name, help+", with commas between", func(text string) error {
		*numbers = nil
		for field := range strings.SplitSeq(text, ",") {
			n, err := strconv.Atoi(field)
			if err != nil || n < least || n > most {
				return fmt.Errorf("%q is not a number from %d to %d", field, least, most)
			}
			*numbers = append(*numbers, n)
		}
		return nil
	})
}
