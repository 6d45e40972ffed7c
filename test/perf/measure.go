package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/perf/report"
	"berth.dev/berth/test/sandbox"
)

// trial is one measurement under way.
type trial struct {
	*bench
	contender contender
	scheduler *sandbox.Scheduler
	// pods are those of the measured namespace.
	pods cache.Store
}

// measure starts a scheduler, has it place a workload, and ends it.
func (b *bench) measure(ctx context.Context, w *workload, c contender) (report.Cost, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	informer := coreinformers.NewPodInformer(b.Client, measuredNamespace, 0, nil)
	go informer.RunWithContext(ctx)

	if err := c.holdLease(ctx, b.Client); err != nil {
		return report.Cost{}, err
	}
	scheduler, err := c.start(ctx, b.Cluster, true)
	if err != nil {
		return report.Cost{}, err
	}
	defer scheduler.Kill()
	t := &trial{bench: b, contender: c, scheduler: scheduler, pods: informer.GetStore()}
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
	groups, pods := w.groups(t.contender.name, t.nodes, t.options.groups)
	cost.Pods = pods
	cost.Seconds, err = t.place(ctx, groups, pods, w.live)
	if err != nil {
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
	cost.Evenness, err = t.evenness(ctx)
	return cost, err
}

// warmUp waits until the scheduler has taken in the cluster, and refused whatever cannot be placed.
func (t *trial) warmUp(ctx context.Context, w *workload) error {
	if w.live {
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
func (t *trial) place(ctx context.Context, groups []group, pods int, live bool) (float64, error) {
	start := time.Now()
	err := inParallel(ctx, len(groups), func(ctx context.Context, i int) error {
		return groups[i].create(ctx, t.Client, measuredNamespace, t.contender.name)
	})
	if err != nil {
		return 0, err
	}
	if !live {
		if err := t.awaitPods(ctx, "created", pods, func(*corev1.Pod) bool { return true }); err != nil {
			return 0, err
		}
		// The whole backlog is there, so the clock starts when the scheduler does.
		start, err = t.contender.releaseLease(ctx, t.Client)
		if err != nil {
			return 0, err
		}
	}
	err = t.awaitPods(ctx, "bound", pods, observe.IsBound)
	return time.Since(start).Seconds(), err
}

func (t *trial) awaitPods(ctx context.Context, state string, want int, meets func(*corev1.Pod) bool) error {
	got := 0
	err := await(ctx, "the pods", 10*time.Millisecond, func(context.Context) (bool, error) {
		if !t.scheduler.Running() {
			return false, errors.New("the scheduler has exited")
		}
		got = count(t.pods.List(), func(pod *any) bool { return meets((*pod).(*corev1.Pod)) })
		return got >= want, nil
	})
	if err != nil {
		return fmt.Errorf("%d of %d pods are %s: %w", got, want, state, err)
	}
	return nil
}

func (t *trial) evenness(ctx context.Context) (report.Evenness, error) {
	machines := map[string]machine{}
	for i := range t.nodes {
		machines[nodeName(i)] = costMachine
	}
	placed, err := readPlacement(ctx, t.Client, measuredNamespace)
	return placed.evenness(machines), err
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
	cost.Attempt = between("scheduler_scheduling_attempt_duration_seconds", `result="scheduled"`).latency()
}
