package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/sandbox"
	"berth.dev/berth/test/sandbox/csi"
)

const (
	publishDelay = 3 * time.Second
	// playTimeout is reached only if something is wrong.
	playTimeout = 2 * time.Minute
	// exitInterrupted is what a shell reports for a command that Ctrl-C ended.
	exitInterrupted = 130
)

func main() {
	// With SIGPIPE among them, a reader that leaves early, such as head, does not prevent the cleanup.
	ctx, stop := signal.NotifyContext(context.Background(),
		os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err != nil && interrupted:
		fmt.Fprintln(os.Stderr, "demo: interrupted")
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	began := time.Now()
	progress := func(step string) { fmt.Fprintf(os.Stderr, "%4.0fs  %s\n", time.Since(began).Seconds(), step) }

	progress("Bringing the control plane's programs up to date")
	root, err := build.Root(ctx)
	if err != nil {
		return err
	}
	cluster, err := sandbox.Start(ctx, sandbox.Options{
		Progress: progress,
		CSI:      csi.Options{PublishDelay: publishDelay},
		// It keeps a namespace's pods to their trial's nodes, so that the manifests need no node selector.
		APIServerFlags: []string{"--enable-admission-plugins=PodNodeSelector"},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	if err := addDefaultClass(ctx, cluster); err != nil {
		return err
	}
	progress("Bringing berth-scheduler up to date")
	if _, err := cluster.StartBerth(ctx, sandbox.BerthOptions{}); err != nil {
		return err
	}

	progress(fmt.Sprintf("Playing %d scenes under each scheduler", len(scenes)))
	results, err := playAll(ctx, cluster, root, progress)
	if err != nil {
		return err
	}
	progress("Auditing the databases with kubectl berth")
	audited, err := audit(ctx, cluster, paletteFor(os.Stdout))
	if err != nil {
		return err
	}
	_, err = fmt.Print(drawReport(results, paletteFor(os.Stdout)), audited)
	return err
}

// playAll plays every scene under every scheduler. The first trial that fails ends the others.
func playAll(ctx context.Context, cluster *sandbox.Cluster, root string, progress func(string)) ([]result, error) {
	ctx, cancel := context.WithTimeout(ctx, playTimeout)
	defer cancel()
	trials, ctx := errgroup.WithContext(ctx)
	results := make([]result, len(scenes))
	for i, s := range scenes {
		results[i] = result{scene: s, outcomes: make([]outcome, len(schedulers))}
		for j, by := range schedulers {
			trials.Go(func() error {
				settled, err := newTrial(cluster, root, s, by).play(ctx)
				if err != nil {
					return fmt.Errorf("scene %q under %s: %w", s.title, by.title, err)
				}
				results[i].outcomes[j] = settled
				progress(fmt.Sprintf("Settled: %s (%s)", s.title, by.title))
				return nil
			})
		}
	}
	err := trials.Wait()
	return results, err
}
