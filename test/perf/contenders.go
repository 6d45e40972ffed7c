package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/perf/report"
	"berth.dev/berth/test/sandbox"
	"berth.dev/berth/test/sandbox/csi"
)

const gangGate = "--feature-gates=GenericWorkload=true"

// schedulerConfig is the same for all but for the names. The lease is tried often, so that a released one is soon taken,
// and lasts long, so that a busy machine does not end it.
const schedulerConfig = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {qps: 1000, burst: 2000}
leaderElection: {resourceNamespace: %s, resourceName: %s, leaseDuration: 10m, renewDeadline: 5m, retryPeriod: 500ms}
profiles:
  - schedulerName: %s
`

// floorProfile follows schedulerConfig.
const floorProfile = `    plugins:
      multiPoint:
        disabled: [{name: "*"}]
        enabled: [{name: PrioritySort}, {name: Floor}, {name: DefaultBinder}]
`

var floorProgram = build.Program{Package: "./test/perf/floor", Binary: "bin/sandbox/floor"}

// contender is a scheduler under test. Its name is also its pods' schedulerName.
type contender struct {
	name                  string
	leaseNamespace, lease string
}

var contenders = []contender{
	{name: report.Berth, leaseNamespace: sandbox.BerthNamespace, lease: "berth"},
	{name: report.Floor, leaseNamespace: metav1.NamespaceSystem, lease: "kube-scheduler"},
	{name: report.Stock, leaseNamespace: metav1.NamespaceSystem, lease: "kube-scheduler"},
	{name: report.Gangs, leaseNamespace: metav1.NamespaceSystem, lease: "kube-scheduler"},
}

// contenders returns those with the given names that the user has not left out.
func (o *options) contenders(names ...string) []contender {
	return slices.DeleteFunc(slices.Clone(contenders), func(c contender) bool {
		return !slices.Contains(o.schedulers, c.name) || !slices.Contains(names, c.name)
	})
}

// startCluster starts a sandbox that serves PodGroups, and in which no scheduler runs.
func startCluster(ctx context.Context, publishDelay time.Duration) (*sandbox.Cluster, error) {
	progress("Starting a cluster")
	// The control plane sets the pace, so it may trade memory for time. The schedulers start later, and may not.
	restore, err := setEnvironment(map[string]string{"GOGC": "400", "GOMEMLIMIT": "4GiB"})
	defer restore()
	if err != nil {
		return nil, err
	}
	cluster, err := sandbox.Start(ctx, sandbox.Options{
		// It would race deleteGroups, at several requests a pod.
		ControllerManagerFlags: []string{"--enable-garbage-collector=false"},
		CSI:                    csi.Options{PublishDelay: publishDelay},
		APIServerFlags: []string{
			gangGate, "--runtime-config=scheduling.k8s.io/v1beta1=true",
			"--disable-admission-plugins=PodGroupProtection", // The controller that removes its finalizer does not run.
		},
	})
	if err != nil {
		return nil, err
	}
	cluster.StockScheduler.Kill()
	return cluster, nil
}

// setEnvironment sets variables, which child processes inherit, until restore is called. It leaves the user's own alone.
func setEnvironment(variables map[string]string) (restore func(), err error) {
	var added []string
	for name, value := range variables {
		if _, given := os.LookupEnv(name); !given {
			added = append(added, name)
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return func() {
		for _, name := range added {
			_ = os.Unsetenv(name) // Cannot fail on Linux.
		}
	}, err
}

func (c contender) start(ctx context.Context, cluster *sandbox.Cluster, elect bool) (*sandbox.Scheduler, error) {
	config := fmt.Sprintf(schedulerConfig, c.leaseNamespace, c.lease, c.name)
	if c.name == report.Berth {
		return cluster.StartBerth(ctx, sandbox.BerthOptions{Config: config, LeaderElect: elect})
	}
	flags := []string{"--leader-elect=" + strconv.FormatBool(elect)}
	if c.name == report.Floor {
		return cluster.StartAsStock(ctx, floorProgram, config+floorProfile, flags...)
	}
	if c.name == report.Gangs {
		flags = append(flags, gangGate)
	}
	return cluster.StartStock(ctx, config, flags...)
}

// holdLease takes the contender's lease. The scheduler then watches the cluster and queues pods, but places none.
func (c contender) holdLease(ctx context.Context, client kubernetes.Interface) error {
	leases := client.CoordinationV1().Leases(c.leaseNamespace)
	if err := leases.Delete(ctx, c.lease, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	_, err := leases.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: c.lease},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("benchmark"), LeaseDurationSeconds: new(int32(24 * 60 * 60)), RenewTime: new(metav1.NowMicro()),
		},
	}, metav1.CreateOptions{})
	return err
}

// releaseLease lets the scheduler have its lease, and returns the moment at which it took it.
func (c contender) releaseLease(ctx context.Context, client kubernetes.Interface) (taken time.Time, err error) {
	leases := client.CoordinationV1().Leases(c.leaseNamespace)
	_, err = leases.Patch(ctx, c.lease, types.MergePatchType, []byte(`{"spec":{"holderIdentity":""}}`), metav1.PatchOptions{})
	if err != nil {
		return taken, err
	}
	err = await(ctx, "the scheduler to take its lease", 50*time.Millisecond, func(ctx context.Context) (bool, error) {
		lease, err := leases.Get(ctx, c.lease, metav1.GetOptions{})
		if err != nil || lease.Spec.AcquireTime == nil {
			return false, err
		}
		taken = lease.Spec.AcquireTime.Time
		return true, nil
	})
	return taken, err
}
