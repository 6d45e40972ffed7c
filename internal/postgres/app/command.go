// Package app owns the berth-postgres command. It only wires the supervisor to its subcommands.
package app

import (
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/supervisor"
	"berth.dev/berth/internal/version"
)

// NewCommand returns the command. Under the name pg_ctl, the program is another.
func NewCommand() *cobra.Command {
	if os.Args[0] == supervisor.PgCtlPath {
		return &cobra.Command{Use: "pg_ctl", DisableFlagParsing: true, RunE: inPod(pgCtl)}
	}
	root := &cobra.Command{
		Use:               instance.Program,
		Long:              "berth-postgres runs in each pod of a PostgresCluster, where berth-operator puts it. People have no need to run it.",
		Version:           version.Describe(instance.Program),
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.SetVersionTemplate("{{.Version}}\n")
	install := &cobra.Command{
		Use:   "install",
		Short: "Copy this program into the pod",
		RunE:  func(*cobra.Command, []string) error { return supervisor.Install() },
	}
	clone := &cobra.Command{
		Use:   "clone",
		Short: "Copy the primary's data, for Patroni",
		RunE:  inPod(clonePrimary),
		// Patroni adds flags that say what the environment says too.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
	}
	clone.Flags().String("connstring", "", "How to connect to the primary.")
	root.AddCommand(install, clone, &cobra.Command{Use: "run", Short: "Run Patroni and PostgreSQL", RunE: inPod(run)})
	return root
}

func inPod(do func(*cobra.Command, []string, supervisor.Environment) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		e, err := supervisor.ReadEnvironment()
		if err != nil {
			return err
		}
		return do(cmd, args, e)
	}
}

func newClient() (kubernetes.Interface, error) {
	server, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	server.UserAgent = instance.Program + "/" + version.Version
	return kubernetes.NewForConfig(server)
}

func pgCtl(cmd *cobra.Command, args []string, e supervisor.Environment) error {
	client, err := newClient()
	if err != nil {
		return err
	}
	return supervisor.PgCtl(cmd.Context(), e, client, args)
}

func clonePrimary(cmd *cobra.Command, _ []string, e supervisor.Environment) error {
	return e.Clone(signals.SetupSignalHandler(), cmd.Flag("connstring").Value.String())
}

func run(cmd *cobra.Command, _ []string, e supervisor.Environment) error {
	if os.Getpid() == 1 {
		status, err := supervisor.RunAsInit()
		if err != nil {
			return err
		}
		os.Exit(status)
	}
	klog.FromContext(cmd.Context()).Info("Starting an instance", "version", version.Describe(instance.Program))
	client, err := newClient()
	if err != nil {
		return err
	}
	return supervisor.Run(cmd.Context(), e, client, signals.SetupSignalHandler().Done())
}
