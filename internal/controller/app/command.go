package app

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/server"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"berth.dev/berth/internal/version"
)

// program also names the lease, and the chart's Deployment, Service and webhook configurations.
const program = "berth-controller"

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	o := &options{}
	logging := logsapi.NewLoggingConfiguration()
	cmd := &cobra.Command{
		Use: program,
		Long: `berth-controller keeps a restarting member's room from the default scheduler,
writes the status of PlacementPolicies, and keeps their disruption budgets. Flags
turn on its admission webhooks and its API. It is optional: while it is down,
scheduling and pod creation go on.`,
		Version: version.Describe(program),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			loggingErr := logsapi.ValidateAndApply(logging, nil)
			if err := errors.Join(loggingErr, o.validate()); err != nil {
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
