package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/perf/report"
)

// runUpstream runs the benchmark of package upstream, in a process of its own for each workload and scheduler.
func runUpstream(ctx context.Context, o *options, results *report.Results) error {
	var cases []report.Upstream
	for _, workload := range []string{report.Basic, report.NoVolumes, report.Local} {
		for _, nodes := range o.upstreamNodes {
			for _, c := range slices.Repeat(o.contenders(report.Berth, report.Stock), o.runs) {
				cases = append(cases, upstreamCase(o, workload, c.name, nodes))
			}
		}
	}
	cases = slices.DeleteFunc(cases, func(c report.Upstream) bool { return !slices.Contains(o.workloads, c.Workload) })
	if len(cases) == 0 {
		return nil
	}
	progress("Building scheduler_perf")
	if err := build.Update(ctx, o.root, nil, build.Etcd); err != nil {
		return err
	}
	etcd := build.Etcd.Path(o.root)
	dir := filepath.Join(o.root, "test", "perf", "upstream")
	binary := filepath.Join(filepath.Dir(etcd), "scheduler-perf.test")
	if err := o.runProgram(ctx, dir, nil, "go", "test", "-c", "-vet=off", "-o", binary); err != nil {
		return err
	}
	for _, c := range cases {
		if err := o.runUpstreamCase(ctx, dir, binary, &c); err != nil {
			return fmt.Errorf("%s under %s: %w", c.Workload, c.Scheduler, err)
		}
		results.Upstream = append(results.Upstream, c)
		progress("scheduler_perf, %s on %d nodes, %s: %.1f pods a second", c.Workload, c.Nodes, c.Scheduler, c.PodsPerSecond)
	}
	return nil
}

// upstreamCase sizes a case so that it lasts the few seconds that scheduler_perf needs to sample its throughput.
func upstreamCase(o *options, workload, scheduler string, nodes int) report.Upstream {
	c := report.Upstream{Workload: workload, Scheduler: scheduler, Nodes: nodes, Pods: o.upstreamPods}
	if workload == report.Local {
		c.Pods = c.Pods * 2 / 5
		if scheduler == report.Stock {
			c.Pods = min(c.Pods, 30_000/c.Nodes)
		}
	}
	c.Pods -= c.Pods % groupSize
	return c
}

func (o *options) runUpstreamCase(ctx context.Context, dir, binary string, c *report.Upstream) (err error) {
	scratch, err := os.MkdirTemp("", "berth-perf-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	// etcd is beside the binary.
	env := []string{"PATH=" + filepath.Dir(binary) + string(os.PathListSeparator) + os.Getenv("PATH"), "TMPDIR=" + scratch}
	err = o.runProgram(ctx, dir, env, binary, "-test.bench=.", "-test.benchtime=1x", "-data-items-dir="+scratch,
		"-scheduler="+c.Scheduler, "-workload="+c.Workload,
		"-nodes="+strconv.Itoa(c.Nodes), "-pods="+strconv.Itoa(c.Pods))
	if err != nil {
		return err
	}
	files, err := fs.Glob(os.DirFS(scratch), "Benchmark*.json")
	if err != nil || len(files) != 1 {
		return errors.Join(err, fmt.Errorf("scheduler_perf wrote %d result files, not one", len(files)))
	}
	data, err := fs.ReadFile(os.DirFS(scratch), files[0])
	if err != nil {
		return err
	}
	return readDataItems(data, c)
}

// readDataItems takes the throughput and the latency from scheduler_perf's results.
func readDataItems(data []byte, c *report.Upstream) error {
	var file struct {
		DataItems []struct {
			Data   map[string]float64
			Labels map[string]string
		}
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return fmt.Errorf("reading scheduler_perf's results: %w", err)
	}
	for _, item := range file.DataItems {
		latency := report.Latency{P50: item.Data["Perc50"] / 1000, P99: item.Data["Perc99"] / 1000}
		switch item.Labels["Metric"] {
		case "SchedulingThroughput":
			c.PodsPerSecond = item.Data["Average"]
		case "scheduler_scheduling_algorithm_duration_seconds":
			c.Decision = latency
		case "scheduler_scheduling_attempt_duration_seconds":
			c.Attempt = latency
		}
	}
	return nil
}

// runProgram runs a program in a process group of its own, so that what it started ends with it.
func (o *options) runProgram(ctx context.Context, dir string, env []string, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...) //nolint:gosec // The arguments are this package's own.
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	if cmd.Process != nil {
		_ = cmd.Cancel() // Fails if nothing is left, as is usual.
	}
	log := filepath.Join(o.out, filepath.Base(name)+".log")
	return errors.Join(fmt.Errorf("%s: %w; its output is in %s", filepath.Base(name), err, log), os.WriteFile(log, output, 0o600))
}
