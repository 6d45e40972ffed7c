package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/perf/report"
	"berth.dev/berth/test/sandbox"
)

// trial is one measurement under way.
type trial struct {
	*bench
	contender contender
	scheduler *sandbox.Scheduler
	stopwatch *stopwatch
}

// measure starts a scheduler, has it place a workload, and ends it.
func (b *bench) measure(ctx context.Context, w *workload, c contender) (report.Cost, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopwatch, err := startStopwatch(ctx, b.Client)
	if err != nil {
		return report.Cost{}, err
	}

	if err := c.holdLease(ctx, b.Client); err != nil {
		return report.Cost{}, err
	}
	scheduler, err := c.start(ctx, b.Cluster, true)
	if err != nil {
		return report.Cost{}, err
	}
	defer scheduler.Kill()
	t := &trial{bench: b, contender: c, scheduler: scheduler, stopwatch: stopwatch}
	cost, err := t.run(ctx, w)
	if err != nil {
		return cost, fmt.Errorf("%w\nThe scheduler's log ends:\n%s", err, scheduler.LogTail())
	}
	return cost, nil
}

func (t *trial) run(ctx context.Context, w *workload) (report.Cost, error) {
	cost := report.Cost{Workload: w.name, Scheduler: t.contender.name, Nodes: t.nodes}
	if err := t.warmUp(ctx, w); err != nil {
		return cost, err
	}
	stopChurn := func() error { return nil }
	if w.churns {
		var err error
		stopChurn, err = t.startChurn(ctx)
		if err != nil {
			return cost, err
		}
	}
	before, err := t.scheduler.Metrics(ctx)
	if err != nil {
		return cost, err
	}
	saveProfiles := func() error { return nil }
	if t.options.profile && t.contender.name == report.Berth {
		saveProfiles = startProfiling(ctx, t.scheduler, filepath.Join(t.options.out, fmt.Sprintf("%s-%d", w.name, t.nodes)))
	}

	cpuBefore, err := cpuSeconds(t.scheduler.PID())
	if err != nil {
		return cost, err
	}
	groups, pods := w.groups(t.contender.name, t.nodes, &t.options.scale)
	cost.Pods = pods
	cost.Seconds, err = t.place(ctx, w, groups, pods)
	if err := errors.Join(err, stopChurn()); err != nil {
		return cost, err
	}
	// Events and notes are written after the binding.
	if err := awaitIdle(ctx, t.scheduler.PID()); err != nil {
		return cost, err
	}
	cpuAfter, cpuErr := cpuSeconds(t.scheduler.PID())
	cost.CPUSeconds = cpuAfter - cpuBefore
	cost.PeakBytes, err = peakMemory(t.scheduler.PID())
	after, metricsErr := t.scheduler.Metrics(ctx)
	profileErr := saveProfiles()
	if err := errors.Join(cpuErr, err, metricsErr, profileErr); err != nil {
		return cost, err
	}
	readLatencies(&cost, before, after)
	cost.VolumeToPod = t.stopwatch.volumeToPod()
	return cost, nil
}

// warmUp waits until the scheduler has taken in the cluster, and refused whatever cannot be placed.
func (t *trial) warmUp(ctx context.Context, w *workload) error {
	if w.arrival != asBacklog {
		taken, err := t.contender.releaseLease(ctx, t.Client)
		if err != nil {
			return err
		}
		if t.unplaceable > 0 {
			if err := t.awaitBackground(ctx, "to be refused", isTurnedAway); err != nil {
				return err
			}
			progress("Refused %d pods in %.1f s", t.unplaceable, time.Since(taken).Seconds())
		}
	}
	return awaitIdle(ctx, t.scheduler.PID())
}

// place creates the groups, and returns the seconds that the scheduler took to bind their pods.
func (t *trial) place(ctx context.Context, w *workload, groups []group, pods int) (float64, error) {
	start := time.Now()
	if err := t.create(ctx, w, groups); err != nil {
		return 0, err
	}
	if w.arrival == asBacklog {
		if err := t.awaitPods(ctx, "created", pods, t.stopwatch.createdPods); err != nil {
			return 0, err
		}
		// The whole backlog is there, so the clock starts when the scheduler does.
		taken, err := t.contender.releaseLease(ctx, t.Client)
		if err != nil {
			return 0, err
		}
		start = taken
	}
	err := t.awaitPods(ctx, "bound", pods, t.stopwatch.boundPods)
	return time.Since(start).Seconds(), err
}

func (t *trial) create(ctx context.Context, w *workload, groups []group) error {
	createGroup := func(ctx context.Context, i int) error {
		if w.zoneReturns {
			_, err := t.Client.CoreV1().Pods(measuredNamespace).Create(ctx, groups[i].member(0, t.contender.name), metav1.CreateOptions{})
			return err
		}
		return groups[i].create(ctx, t.Client, measuredNamespace, t.contender.name)
	}
	if w.arrival != oneByOne {
		return inParallel(ctx, len(groups), createGroup)
	}
	for i := range groups {
		if err := createGroup(ctx, i); err != nil {
			return err
		}
		if err := t.awaitPods(ctx, "bound", (i+1)*groupSize, t.stopwatch.boundPods); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) awaitPods(ctx context.Context, state string, want int, count func() int) error {
	err := await(ctx, "the pods", 10*time.Millisecond, func(context.Context) (bool, error) {
		if !t.scheduler.Running() {
			return false, errors.New("the scheduler has exited")
		}
		return count() >= want, nil
	})
	if err != nil {
		return fmt.Errorf("%d of %d pods are %s: %w", count(), want, state, err)
	}
	return nil
}

// readLatencies takes the latencies from two scrapes of a scheduler's metrics.
func readLatencies(cost *report.Cost, before, after string) {
	between := func(name, label string) histogram {
		return parseHistogram(after, name, label).minus(parseHistogram(before, name, label))
	}
	decisions := between("scheduler_scheduling_algorithm_duration_seconds", "")
	if cost.Scheduler == report.Gangs {
		decisions = between("scheduler_podgroup_scheduling_algorithm_duration_seconds", "")
	}
	cost.Decision = decisions.latency()
	cost.DecisionSeconds = decisions.sum
}
