package app

import (
	"github.com/spf13/cobra"

	"berth.dev/berth/internal/daemon"
)

// program also names the lease, and the chart's Deployment, Service and webhook configurations.
const program = "berth-controller"

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	o := &options{}
	return daemon.NewCommand(daemon.Program{
		Name: program,
		Help: `berth-controller keeps a restarting member's room from the default scheduler,
writes the status of PlacementPolicies, and keeps their disruption budgets. Flags
turn on its admission webhooks and its API. It is optional: while it is down,
scheduling and pod creation go on.`,
		AddFlags:   o.addFlags,
		CheckFlags: o.validate,
		Run:        o.run,
	})
}
