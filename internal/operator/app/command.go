// Package app owns the berth-operator command: its flags, the controller-runtime manager, and the list of kinds. It only
// wires these together.
package app

import (
	"github.com/spf13/cobra"

	"berth.dev/berth/internal/daemon"
	"berth.dev/berth/internal/operator"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	o := &options{}
	return daemon.NewCommand(daemon.Program{
		Name: operator.Program,
		Help: `berth-operator keeps the namespace of each ServiceScaffold, the Secret of each
Certificate, and the database of each PostgresCluster. It takes up a kind as soon
as its CRD is installed. It is optional: while it is down, what it has made stays,
databases fail over, and no certificate is renewed.`,
		AddFlags:   o.addFlags,
		CheckFlags: o.complete,
		Run:        o.run,
	})
}
