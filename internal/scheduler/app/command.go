// Package app is the berth-scheduler command: upstream's options, set-up and server, with Berth's plugins and
// defaults, a version that follows the cluster's, and a check of its permissions.
package app

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/server"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/tools/cache"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/component-base/term"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"

	"berth.dev/berth/internal/scheduler/registry"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/version"
)

const program = "berth-scheduler"

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	config.InstallDefaults()
	opts := options.NewOptions()
	cmd := &cobra.Command{
		Use: program,
		Long: `Berth is a second Kubernetes scheduler, for databases. It runs beside the default
scheduler and places the pods that set "schedulerName: berth", so that a database
survives the loss of a zone, rack or node, its volumes fit, and a restarted member
gets back to its data. It takes kube-scheduler's flags and configuration file.`,
		Version: version.Describe(program),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return run(server.SetupSignalContext(), cmd, opts) },
	}
	cmd.SetVersionTemplate("{{.Version}}\n")

	global := opts.Flags.FlagSet("global")
	global.Bool("version", false, "Print the version of Berth, and of the Kubernetes that it embeds, and exit.")
	globalflag.AddGlobalFlags(global, program, logs.SkipLoggingConfigurationFlags())
	for _, flags := range opts.Flags.FlagSets {
		cmd.Flags().AddFlagSet(flags)
	}
	// A flag that is not given leaves the configuration's default in force, so only the help needs correcting.
	for name, value := range map[string]string{
		"leader-elect-resource-name":      config.LeaseName,
		"leader-elect-resource-namespace": config.LeaseNamespace,
		"kube-api-qps":                    strconv.Itoa(config.QPS),
		"kube-api-burst":                  strconv.Itoa(config.Burst),
	} {
		cmd.Flags().Lookup(name).DefValue = value
	}
	columns, _, _ := term.TerminalSize(cmd.OutOrStdout()) // Without a terminal, the help is not wrapped.
	cliflag.SetUsageAndHelpFunc(cmd, *opts.Flags, columns)
	return cmd
}

func run(ctx context.Context, cmd *cobra.Command, opts *options.Options) error {
	// The emulated version decides the feature gates, and those decide everything else, logging included.
	notice, err := followServer(ctx, cmd.Flags(), opts)
	if err != nil {
		return err
	}
	if err := opts.ComponentGlobalsRegistry.Set(); err != nil {
		return err
	}
	if err := logsapi.ValidateAndApply(opts.Logs, utilfeature.DefaultFeatureGate); err != nil {
		return err
	}
	cliflag.PrintFlags(cmd.Flags())
	logger := klog.FromContext(ctx)
	logger.Info("Starting Berth", "version", version.Describe(program), "emulatedVersion", cmd.Flag(emulatedVersion).Value)
	if notice != "" {
		logger.Info("Warning: " + notice)
	}

	if opts.InformerName, err = cache.NewInformerName(program); err != nil {
		return fmt.Errorf("naming the informers: %w", err)
	}
	var plugins []app.Option
	for name, factory := range registry.New(&state.Provider{}) {
		plugins = append(plugins, app.WithPlugin(name, factory))
	}
	config, sched, err := app.Setup(ctx, opts, plugins...)
	if err != nil {
		return err
	}
	pods := config.InformerFactory.Core().V1().Pods().Informer().GetIndexer()
	if sched.SchedulingQueue, err = screen(sched.SchedulingQueue, pods, config.ComponentConfig.Profiles); err != nil {
		return err
	}
	utilfeature.DefaultMutableFeatureGate.AddMetrics()
	opts.ComponentGlobalsRegistry.AddMetrics()

	check := &preflight{client: config.Client, needs: needs(config.ComponentConfig.LeaderElection)}
	config.InformerFactory = gatedInformers{config.InformerFactory, func() {
		check.await(ctx)
		go check.keep(ctx, func() { klog.FlushAndExit(klog.ExitFlushTimeout, 1) })
	}}
	err = app.Run(ctx, config, sched)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // It was asked to stop.
	}
	return err
}
