// Perf benchmarks Berth against the stock scheduler, with and without upstream's gangs. It measures what a placement
// costs on the sandbox, runs upstream's scheduler_perf, and judges the placements of random fleets.
// docs/performance.md gives the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"k8s.io/klog/v2"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/perf/report"
)

var began = time.Now()

// parts are in the order in which they run.
var parts = []struct {
	name string
	run  func(context.Context, *options, *report.Results) error
}{{"cost", runCost}, {"upstream", runUpstream}, {"quality", runQuality}}

func main() {
	o, err := parseOptions(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err == nil {
		err = run(o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "perf:", err)
		os.Exit(1)
	}
}

func run(o *options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	klog.SetLogger(klog.Logger{}) // The watches of a closing cluster complain.

	if o.root, err = build.Root(ctx); err != nil {
		return err
	}
	if o.out == "" {
		o.out = filepath.Join(o.root, "bin", "bench")
	}
	if o.out, err = filepath.Abs(o.out); err != nil {
		return err
	}
	if err := os.MkdirAll(o.out, 0o750); err != nil {
		return err
	}

	results := &report.Results{}
	if o.load != "" {
		data, err := os.ReadFile(o.load)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(data, results); err != nil {
			return fmt.Errorf("reading %s: %w", o.load, err)
		}
	} else {
		err = runParts(ctx, o, results)
	}
	// What was measured before a failure is still shown, but does not reach the docs.
	fmt.Print(results.Markdown())
	if err = errors.Join(err, save(o.out, results)); err != nil || !o.docs {
		return err
	}
	return results.WriteDocs(filepath.Join(o.root, "docs"))
}

func runParts(ctx context.Context, o *options, results *report.Results) (err error) {
	if results.Machine, err = describeMachine(); err != nil {
		return err
	}
	for _, part := range parts {
		if slices.Contains(o.parts, part.name) && ctx.Err() == nil {
			if failure := part.run(ctx, o, results); failure != nil {
				progress("The part %s failed; the reason follows the tables", part.name)
				err = errors.Join(err, fmt.Errorf("%s: %w", part.name, failure))
			}
		}
	}
	progress("Done")
	return errors.Join(err, ctx.Err())
}

func save(dir string, results *report.Results) error {
	data, err := json.MarshalIndent(results, "", "  ")
	if err != nil {
		return err
	}
	progress("Writing results.json and %s to %s", report.PlotFile, dir)
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "results.json"), data, 0o600),
		os.WriteFile(filepath.Join(dir, report.PlotFile), []byte(results.Plot()), 0o600),
	)
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%4.0fs  %s\n", time.Since(began).Seconds(), fmt.Sprintf(format, args...))
}
