// Package app owns the berth-agent command: its flags, and the manager that runs the publisher and the sweeper.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"berth.dev/berth/internal/agent/publisher"
	"berth.dev/berth/internal/version"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	o := &options{}
	logging := logsapi.NewLoggingConfiguration()
	cmd := &cobra.Command{
		Use: publisher.Program,
		Long: `berth-agent runs on each node, and publishes how much disk can still be promised
there, for provisioners such as local-path that publish nothing. It is optional.
While it is not ready, its node gets no new volume of the classes that it measures.`,
		Version: version.Describe(publisher.Program),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			loggingErr := logsapi.ValidateAndApply(logging, nil)
			if err := errors.Join(loggingErr, o.complete()); err != nil {
				return err
			}
			log.SetLogger(klog.Background())
			return o.run(server.SetupSignalContext())
		},
	}
	cmd.SetVersionTemplate("{{.Version}}\n")
	o.addFlags(cmd.Flags())
	logsapi.AddFlags(logging, cmd.Flags())
	return cmd
}

// noMetrics is the address that turns controller-runtime's metrics server off.
const noMetrics = "0"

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
	cluster, err := o.restConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot find the cluster; check --kubeconfig: %w", err)
	}
	cluster.UserAgent = publisher.Program + "/" + version.Version
	return manager.New(cluster, manager.Options{
		Cache:                  cache.Options{DefaultTransform: publisher.Trim, DefaultWatchErrorHandler: freshness.WatchFailed},
		HealthProbeBindAddress: o.healthAddress,
		Metrics: metricsserver.Options{
			BindAddress:    cmp.Or(o.metricsAddress, noMetrics),
			SecureServing:  true,
			FilterProvider: filters.WithAuthenticationAndAuthorization,
		},
	})
}

func (o *options) restConfig() (*rest.Config, error) {
	if o.kubeconfig == "" {
		return rest.InClusterConfig()
	}
	return clientcmd.BuildConfigFromFlags("", o.kubeconfig)
}
