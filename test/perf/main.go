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
}{
	{name: "cost", run: runCost},
	{name: "upstream", run: runUpstream},
	{name: "quality", run: runQuality},
}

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

func run(o *options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	klog.SetLogger(klog.Logger{}) // The watches of a closing cluster complain.

	if err := o.prepareDirectories(ctx); err != nil {
		return err
	}
	results := &report.Results{}
	var failure error
	if o.load == "" {
		failure = runParts(ctx, o, results)
	} else if err := load(o.load, results); err != nil {
		return err
	}

	// What was measured before a failure is still shown, but does not reach the docs.
	fmt.Print(results.Markdown())
	saveErr := save(o.out, results)
	if err := errors.Join(failure, saveErr); err != nil {
		return err
	}
	if !o.docs {
		return nil
	}
	return results.WriteDocs(filepath.Join(o.root, "docs", "reference"))
}

// prepareDirectories finds the repository, and makes the directory for results.
func (o *options) prepareDirectories(ctx context.Context) (err error) {
	o.root, err = build.Root(ctx)
	if err != nil {
		return err
	}
	if o.out == "" {
		o.out = filepath.Join(o.root, "bin", "bench")
	}
	o.out, err = filepath.Abs(o.out)
	if err != nil {
		return err
	}
	return os.MkdirAll(o.out, 0o750)
}

func load(path string, results *report.Results) error {
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, results); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	return nil
}

// runParts goes on past a part that fails, since the others take long and their results are still worth having.
func runParts(ctx context.Context, o *options, results *report.Results) (err error) {
	results.Machine, err = describeMachine()
	if err != nil {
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
