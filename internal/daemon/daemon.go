// Package daemon owns how each of Berth's programs on controller-runtime starts: its command, its way to the API server, and its
// metrics server.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"berth.dev/berth/internal/version"
)

// Program is what one has of its own.
type Program struct {
	Name string
	// Help says what it does.
	Help string

	AddFlags   func(*pflag.FlagSet)
	CheckFlags func() error
	// Run runs it until ctx ends, which it does at SIGINT or SIGTERM.
	Run func(ctx context.Context) error
}

// NewCommand returns a program's command, with --version and the flags of logging.
func NewCommand(p Program) *cobra.Command {
	logging := logsapi.NewLoggingConfiguration()
	cmd := &cobra.Command{
		Use:     p.Name,
		Long:    p.Help,
		Version: version.Describe(p.Name),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			loggingErr := logsapi.ValidateAndApply(logging, nil)
			if err := errors.Join(loggingErr, p.CheckFlags()); err != nil {
				return err
			}
			log.SetLogger(klog.Background())
			return p.Run(server.SetupSignalContext())
		},
	}
	cmd.SetVersionTemplate("{{.Version}}\n")
	p.AddFlags(cmd.Flags())
	logsapi.AddFlags(logging, cmd.Flags())
	return cmd
}

// FindCluster goes by a kubeconfig file or, if that is empty, by the pod's ServiceAccount.
func FindCluster(program, kubeconfig string) (cluster *rest.Config, err error) {
	if kubeconfig == "" {
		cluster, err = rest.InClusterConfig()
	} else {
		cluster, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find the cluster; check --kubeconfig: %w", err)
	}
	cluster.UserAgent = program + "/" + version.Version
	return cluster, nil
}

// noMetrics is the address that turns controller-runtime's metrics server off.
const noMetrics = "0"

// MetricsServer serves over HTTPS, and only to authorised callers. An empty address turns it off.
func MetricsServer(address string) metricsserver.Options {
	return metricsserver.Options{
		BindAddress:    cmp.Or(address, noMetrics),
		SecureServing:  true,
		FilterProvider: filters.WithAuthenticationAndAuthorization,
	}
}
