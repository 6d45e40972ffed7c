// Package app owns the berth-agent command: its flags, and the manager that runs the publisher and the sweeper.
package app

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"berth.dev/berth/internal/agent/publisher"
	"berth.dev/berth/internal/daemon"
	"berth.dev/berth/internal/version"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	o := &options{}
	return daemon.NewCommand(daemon.Program{
		Name: publisher.Program,
		Help: `berth-agent runs on each node, and publishes how much disk can still be promised
there, for provisioners such as local-path that publish nothing. It is optional.
While it is not ready, its node gets no new volume of the classes that it measures.`,
		AddFlags:   o.addFlags,
		CheckFlags: o.complete,
		Run:        o.run,
	})
}

func (o *options) run(ctx context.Context) error {
	klog.FromContext(ctx).Info("Starting Berth's agent", "version", version.Describe(publisher.Program), "node", o.Node)
	freshness := publisher.NewFreshness(clock.RealClock{})
	mgr, err := o.newManager(freshness)
	if err != nil {
		return err
	}
	figures := &publisher.Publisher{
		Settings:  o.Settings,
		Client:    mgr.GetClient(),
		Reader:    mgr.GetAPIReader(),
		Freshness: freshness,
		Metrics:   &publisher.Metrics{Node: o.Node, Freshness: freshness},
	}
	sweeper := &publisher.Sweeper{Agent: o.Agent, Client: mgr.GetClient(), Reader: mgr.GetAPIReader()}
	err = errors.Join(
		figures.SetupWithManager(ctx, mgr),
		sweeper.SetupWithManager(mgr),
		metrics.Registry.Register(figures.Metrics),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("figures", freshness.Check),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func (o *options) newManager(freshness *publisher.Freshness) (manager.Manager, error) {
	cluster, err := daemon.FindCluster(publisher.Program, o.kubeconfig)
	if err != nil {
		return nil, err
	}
	return manager.New(cluster, manager.Options{
		Cache:                  cache.Options{DefaultTransform: publisher.Trim, DefaultWatchErrorHandler: freshness.WatchFailed},
		HealthProbeBindAddress: o.healthAddress,
		Metrics:                daemon.MetricsServer(o.metricsAddress),
	})
}
