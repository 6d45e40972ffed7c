package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/perf/report"
	"berth.dev/berth/test/sandbox"
)

// fleetPublishDelay is how late the driver's capacity figures are.
const fleetPublishDelay = time.Second

// entry is one scheduler's copy of a fleet. Its name is that of its namespace, its storage class and its taint.
type entry struct {
	*fleet
	name, scheduler string
	seed            uint64
	percent, run    int
}

// runQuality places other fleets in each run.
func runQuality(ctx context.Context, o *options, results *report.Results) error {
	for run := range o.runs {
		entries, err := drawEntries(o, run)
		if err != nil {
			return err
		}
		if err := placeFleets(ctx, o, entries, results); err != nil {
			return err
		}
	}
	return nil
}

// placeFleets gives each scheduler its own copy of each fleet, all on one cluster at once, and judges what they have
// placed when nothing moves any more.
func placeFleets(ctx context.Context, o *options, entries []entry, results *report.Results) (err error) {
	cluster, err := startCluster(ctx, fleetPublishDelay)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()

	err = inParallel(ctx, len(entries), func(ctx context.Context, i int) error { return entries[i].furnish(ctx, cluster) })
	if err != nil {
		return err
	}
	var schedulers []*sandbox.Scheduler
	for _, c := range o.contenders(report.Placers...) {
		scheduler, err := c.start(ctx, cluster, false)
		if err != nil {
			return err
		}
		schedulers = append(schedulers, scheduler)
	}
	progress("Placing %d fleets of %d nodes", len(entries), o.fleetNodes)
	err = inParallel(ctx, len(entries), func(ctx context.Context, i int) error { return entries[i].create(ctx, cluster) })
	if err != nil {
		return err
	}
	if err := awaitStandstill(ctx, cluster, o.settle); err != nil {
		return err
	}
	for _, scheduler := range schedulers {
		if !scheduler.Running() {
			return fmt.Errorf("a scheduler has exited. Its log ends:\n%s", scheduler.LogTail())
		}
	}
	return judgeAll(ctx, cluster, entries, results)
}

func judgeAll(ctx context.Context, cluster *sandbox.Cluster, entries []entry, results *report.Results) error {
	for _, e := range entries {
		placed, err := readPlacement(ctx, cluster.Client, e.name)
		if err != nil {
			return err
		}
		quality := e.judge(&placed)
		quality.FailedProvisionings = cluster.CSI.Failures(e.name)
		results.Fleets = append(results.Fleets, quality)
		if e.scheduler == report.Berth {
			if err := e.explainStuck(ctx, cluster); err != nil {
				return err
			}
		}
	}
	return nil
}

func drawEntries(o *options, run int) ([]entry, error) {
	var entries []entry
	for _, percent := range o.fills {
		for i := range o.seeds {
			seed := o.firstSeed + uint64(run*o.seeds+i)
			f, err := newFleet(seed, o.fleetNodes, percent)
			if err != nil {
				return nil, err
			}
			for _, c := range o.contenders(report.Placers...) {
				name := fmt.Sprintf("%s-fill%d-seed%d", c.name, percent, seed)
				entries = append(entries, entry{fleet: f, name: name, scheduler: c.name, seed: seed, percent: percent, run: run})
			}
		}
	}
	return entries, nil
}

func (e *entry) nodeName(index int) string { return fmt.Sprintf("%s-node%02d", e.name, index) }

func (e *entry) furnish(ctx context.Context, cluster *sandbox.Cluster) error {
	err := errors.Join(cluster.AddNamespace(ctx, e.name), cluster.AddStorageClass(ctx, e.name))
	for i := 0; i < len(e.machines) && err == nil; i++ {
		node := e.machines[i].node(e.nodeName(i), i, e.name)
		node.Labels = map[string]string{fleetLabel: e.name}
		node.Taints = []corev1.Taint{{Key: fleetLabel, Value: e.name, Effect: corev1.TaintEffectNoSchedule}}
		err = cluster.AddNode(ctx, node)
	}
	return err
}

func (e *entry) create(ctx context.Context, cluster *sandbox.Cluster) error {
	for _, g := range e.groups {
		g.class = e.name
		g.fleet = e.name
		if err := g.create(ctx, cluster.Client, e.name, e.scheduler); err != nil {
			return err
		}
	}
	return nil
}

// awaitStandstill waits until no pod has been created or bound, and no claim bound, for a time.
func awaitStandstill(ctx context.Context, cluster *sandbox.Cluster, quiet time.Duration) error {
	type tally struct{ pods, boundPods, boundClaims int }
	var last tally
	changed := time.Now()
	return await(ctx, "the fleets to settle", time.Second, func(ctx context.Context) (bool, error) {
		pods, podErr := cluster.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		claims, claimErr := cluster.Client.CoreV1().PersistentVolumeClaims(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
		if err := errors.Join(podErr, claimErr); err != nil {
			return false, err
		}
		now := tally{
			pods:        len(pods.Items),
			boundPods:   count(pods.Items, observe.IsBound),
			boundClaims: count(claims.Items, hasVolume),
		}
		if now != last {
			last = now
			changed = time.Now()
		}
		return time.Since(changed) >= quiet, nil
	})
}

func (e *entry) judge(placed *placement) report.Fleet {
	machines := map[string]machine{}
	zoneOf := map[string]string{}
	for i, m := range e.machines {
		machines[e.nodeName(i)] = m
		zoneOf[e.nodeName(i)] = zones[i%len(zones)]
	}
	quality := report.Fleet{
		Scheduler: e.scheduler,
		Percent:   e.percent,
		Seed:      e.seed,
		Run:       e.run,
		Nodes:     len(e.machines),
		Groups:    len(e.groups),
		Stuck:     placed.stuck,
		Evenness:  placed.evenness(machines),
	}
	for _, g := range e.groups {
		var memberZones []string
		for _, host := range placed.hosts[g.name] {
			memberZones = append(memberZones, zoneOf[host])
		}
		if len(memberZones) == g.members {
			quality.Whole++
			if zoneSafe(memberZones) {
				quality.ZoneSafe++
			}
		}
	}
	return quality
}

// explainStuck shows what the scheduler says of each pod that it has not placed.
func (e *entry) explainStuck(ctx context.Context, cluster *sandbox.Cluster) error {
	pods, err := cluster.Client.CoreV1().Pods(e.name).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
	if err != nil {
		return err
	}
	for i := range pods.Items {
		for _, condition := range pods.Items[i].Status.Conditions {
			progress("Stuck: %s/%s: %.240s", e.name, pods.Items[i].Name, condition.Message)
		}
	}
	return nil
}
