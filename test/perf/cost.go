package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/perf/report"
	"berth.dev/berth/test/sandbox"
	"berth.dev/berth/test/sandbox/csi"
)

const (
	localClass = "local"
	zonalClass = "zonal"
	// measuredNamespace holds the pods that are counted, and backgroundNamespace those that surround them.
	measuredNamespace   = "measured"
	backgroundNamespace = "background"
)

var costMachine = machine{cpus: 32, diskGiB: 1000}

// bench is a cluster on which costs are measured.
type bench struct {
	*sandbox.Cluster
	options *options
	nodes   int
	// localPools is true if each node has one.
	localPools bool
	// residents and unplaceable count pods in the background.
	residents, unplaceable int
}

func nodeName(index int) string { return fmt.Sprintf("node-%05d", index) }

// runCost has a second cluster for zonal volumes. The stock scheduler would read the local pools of the first for each.
func runCost(ctx context.Context, o *options, results *report.Results) error {
	var local, zonal []workload
	for _, w := range workloads {
		switch {
		case !slices.Contains(o.workloads, w.name):
		case w.class == zonalClass:
			zonal = append(zonal, w)
		default:
			local = append(local, w)
		}
	}
	if err := runOnOneCluster(ctx, &bench{options: o, localPools: true}, local, results); err != nil {
		return err
	}
	return runOnOneCluster(ctx, &bench{options: o}, zonal, results)
}

// runOnOneCluster grows a cluster through the sizes, and at each measures the workloads under the schedulers that run them.
func runOnOneCluster(ctx context.Context, b *bench, chosen []workload, results *report.Results) (err error) {
	if len(chosen) == 0 {
		return nil
	}
	cluster, err := startCluster(ctx, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	b.Cluster = cluster
	if err := b.furnish(ctx); err != nil {
		return err
	}

	var previous *workload
	for _, nodes := range b.options.nodes {
		for _, w := range chosen {
			runners := b.runners(&w, nodes)
			if len(runners) == 0 {
				continue
			}
			// Clearing up comes first, so that none is wasted on a cluster that is about to be closed.
			if err := b.clearUp(ctx, previous); err != nil {
				return err
			}
			if err := b.grow(ctx, nodes); err != nil {
				return err
			}
			if err := b.runWorkload(ctx, &w, runners, results); err != nil {
				return fmt.Errorf("%s on %d nodes: %w", w.name, nodes, err)
			}
			previous = &w
		}
	}
	return nil
}

// runners returns the schedulers that run a workload at a size. Gangs run only at the largest, to save time.
func (b *bench) runners(w *workload, nodes int) []contender {
	largest := nodes == slices.Max(b.options.nodes)
	runsAtThisSize := largest || (w.fromNodes > 0 && nodes >= w.fromNodes)
	if !runsAtThisSize {
		return nil
	}
	return slices.DeleteFunc(b.options.contenders(w.schedulers...), func(c contender) bool { return c.name == report.Gangs && !largest })
}

func (b *bench) furnish(ctx context.Context) error {
	err := errors.Join(
		b.AddNamespace(ctx, measuredNamespace), b.AddNamespace(ctx, backgroundNamespace),
		b.AddStorageClass(ctx, localClass), b.AddStorageClass(ctx, zonalClass),
	)
	for _, zone := range zones {
		err = errors.Join(err, b.CSI.AddPool(ctx, csi.ZonalPool(zonalClass, zone, gibibytes(1<<20))))
	}
	return err
}

func (b *bench) grow(ctx context.Context, nodes int) error {
	if nodes == b.nodes {
		return nil
	}
	progress("Growing the cluster to %d nodes", nodes)
	err := inParallel(ctx, nodes-b.nodes, func(ctx context.Context, i int) error {
		node := costMachine.node(nodeName(b.nodes+i), b.nodes+i, localClass)
		if !b.localPools {
			node.Disks = nil
		}
		return b.AddNode(ctx, node)
	})
	if err != nil {
		return err
	}
	b.nodes = nodes
	return await(ctx, "the driver to register", 500*time.Millisecond, func(ctx context.Context) (bool, error) {
		registered, err := b.Client.StorageV1().CSINodes().List(ctx, metav1.ListOptions{})
		return err == nil && len(registered.Items) == nodes, err
	})
}

func (b *bench) runWorkload(ctx context.Context, w *workload, runners []contender, results *report.Results) (err error) {
	background := 0
	if w.prepare != nil {
		progress("Preparing %s", w.name)
		background, err = w.prepare(b, ctx)
		if err != nil {
			return err
		}
	}
	// The schedulers take turns, so that a slow minute of the machine does not fall on one of them.
	for i, c := range slices.Repeat(runners, b.options.runs) {
		if i > 0 {
			if err := b.clearNamespace(ctx, measuredNamespace, w.keepsClaims); err != nil {
				return err
			}
		}
		cost, err := b.measure(ctx, w, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		cost.Background = background
		results.Costs = append(results.Costs, cost)
		progress("%s on %d nodes, %s: %d pods, %.2f ms of CPU each, %.1f a second, %d MiB",
			w.name, b.nodes, c.name, cost.Pods, 1000*cost.CPUPerPod(), cost.PodsPerSecond(), cost.PeakBytes>>20)
	}
	return nil
}

// clearUp removes what a workload left, if there was one.
func (b *bench) clearUp(ctx context.Context, w *workload) error {
	if w == nil {
		return nil
	}
	if err := b.clearNamespace(ctx, measuredNamespace, false); err != nil {
		return err
	}
	if w.keepsBackground {
		return nil
	}
	b.unplaceable = 0
	return b.clearNamespace(ctx, backgroundNamespace, false)
}

func (b *bench) clearNamespace(ctx context.Context, namespace string, keepClaims bool) error {
	if keepClaims {
		return deleteGroups(ctx, b.Cluster, namespace, "!"+siblingLabel)
	}
	if err := deleteGroups(ctx, b.Cluster, namespace, ""); err != nil {
		return err
	}
	return deleteClaims(ctx, b.Cluster, namespace)
}
