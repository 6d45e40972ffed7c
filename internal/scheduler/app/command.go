package app

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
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
	serverconfig "k8s.io/kubernetes/cmd/kube-scheduler/app/config"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/utils/clock"

	"berth.dev/berth/internal/kube/fence"
	"berth.dev/berth/internal/scheduler/announce"
	"berth.dev/berth/internal/scheduler/ask"
	"berth.dev/berth/internal/scheduler/moving"
	"berth.dev/berth/internal/scheduler/registry"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/scheduler/turns"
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
	addFlags(cmd, opts)
	return cmd
}

// addFlags gives the command upstream's flags, and upstream's help in sections.
func addFlags(cmd *cobra.Command, opts *options.Options) {
	global := opts.Flags.FlagSet("global")
	global.Bool("version", false, "Print the version of Berth, and of the Kubernetes that it embeds, and exit.")
	globalflag.AddGlobalFlags(global, program, logs.SkipLoggingConfigurationFlags())
	for _, flags := range opts.Flags.FlagSets {
		cmd.Flags().AddFlagSet(flags)
	}

	// A flag that is not given leaves the configuration's default in force, so only the help needs correcting.
	defaults := map[string]string{
		"leader-elect-resource-name":      config.LeaseName,
		"leader-elect-resource-namespace": config.LeaseNamespace,
		"kube-api-qps":                    strconv.Itoa(config.QPS),
		"kube-api-burst":                  strconv.Itoa(config.Burst),
	}
	for name, value := range defaults {
		cmd.Flags().Lookup(name).DefValue = value
	}

	columns, _, _ := term.TerminalSize(cmd.OutOrStdout()) // Without a terminal, the help is not wrapped.
	cliflag.SetUsageAndHelpFunc(cmd, *opts.Flags, columns)
}

// run schedules pods until ctx ends.
func run(ctx context.Context, cmd *cobra.Command, opts *options.Options) error {
	if err := applyGlobals(ctx, cmd, opts); err != nil {
		return err
	}
	completed, sched, err := setUp(ctx, opts)
	if err != nil {
		return err
	}
	utilfeature.DefaultMutableFeatureGate.AddMetrics()
	opts.ComponentGlobalsRegistry.AddMetrics()
	requirePermissions(ctx, completed)

	err = app.Run(ctx, completed, sched)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // It was asked to stop.
	}
	return err
}

// applyGlobals sets what belongs to the whole process. The order matters: the emulated version decides the feature gates,
// and those decide everything else, logging included.
func applyGlobals(ctx context.Context, cmd *cobra.Command, opts *options.Options) error {
	warning, err := followServer(ctx, cmd.Flags(), opts)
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
	if warning != "" {
		logger.Info("Warning: " + warning)
	}
	return nil
}

// setUp builds upstream's scheduler with Berth's plugins, and makes the additions that the package comment lists. No informer
// has started yet.
func setUp(ctx context.Context, opts *options.Options) (*serverconfig.CompletedConfig, *scheduler.Scheduler, error) {
	informerName, err := cache.NewInformerName(program)
	if err != nil {
		return nil, nil, fmt.Errorf("naming the informers: %w", err)
	}
	opts.InformerName = informerName

	leading := make(chan struct{})
	writes := fence.New()
	provider := &state.Provider{Leading: leading, Lapses: writes.Lapses}
	var plugins []app.Option
	for name, factory := range registry.New(provider) {
		plugins = append(plugins, app.WithPlugin(name, factory))
	}
	completed, sched, err := app.Setup(ctx, opts, plugins...)
	if err != nil {
		return nil, nil, err
	}
	if err := trimObjects(completed.InformerFactory); err != nil {
		return nil, nil, fmt.Errorf("trimming what the informers keep: %w", err)
	}
	provider.Namespace = completed.ComponentConfig.LeaderElection.ResourceNamespace

	if err := fenceWrites(ctx, writes, completed); err != nil {
		return nil, nil, err
	}

	// All profiles share one state.
	shared, err := provider.For(ctx, sched.Profiles[completed.ComponentConfig.Profiles[0].SchedulerName])
	if err != nil {
		return nil, nil, err
	}
	if completed.SecureServing != nil {
		access := &completed.Authorization
		access.Authorizer = unreadyWithoutPolicies(access.Authorizer, shared.Profiles.Resources.PoliciesReadable)
	}

	pods := completed.InformerFactory.Core().V1().Pods().Informer().GetIndexer()
	screened, err := screen(sched.SchedulingQueue, pods, completed.ComponentConfig.Profiles)
	if err != nil {
		return nil, nil, err
	}
	screened.helpedBy = shared.HelpedBy
	screened.leading = leading
	sched.SchedulingQueue = leadersQueue{SchedulingQueue: screened, leading: leading}

	sched.FailureHandler = discreetly(retrying(sched.FailureHandler))

	ask.Install(sched, shared)
	if err := answerMoves(ctx, sched, shared, completed, leading); err != nil {
		return nil, nil, err
	}
	turns.Install(ctx, sched, shared, clock.RealClock{})
	releaser := &announce.Releaser{
		Client:    completed.Client,
		Objects:   shared.Objects,
		Serves:    func(pod *v1.Pod) bool { return sched.Profiles.HandlesSchedulerName(pod.Spec.SchedulerName) },
		Clock:     shared.Clock,
		Namespace: provider.Home(),
	}
	go releaser.Run(ctx, leading)
	return completed, sched, nil
}

// answerMoves must come before turns.Install, so that no namespace is charged for the time in which a move is planned.
func answerMoves(
	ctx context.Context, sched *scheduler.Scheduler, shared *state.State, completed *serverconfig.CompletedConfig, leading <-chan struct{},
) error {
	write, err := moving.Writer(sched.Profiles[completed.ComponentConfig.Profiles[0].SchedulerName])
	if err != nil {
		return err
	}
	return moving.Install(ctx, sched, shared, write, leading)
}

// requirePermissions has the scheduler wait for its permissions before it starts, and exit if it loses one later.
func requirePermissions(ctx context.Context, completed *serverconfig.CompletedConfig) {
	check := &preflight{client: completed.Client, needs: needs(completed.ComponentConfig.LeaderElection)}
	exit := func() { klog.FlushAndExit(klog.ExitFlushTimeout, 1) }
	completed.InformerFactory = gatedInformers{
		SharedInformerFactory: completed.InformerFactory,
		gate: func() {
			check.await(ctx)
			go check.monitor(ctx, exit)
		},
	}
}
