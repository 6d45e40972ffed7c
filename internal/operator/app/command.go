// Package app owns the berth-operator command: its flags, the controller-runtime manager, and the list of kinds. It only
// wires these together.
package app

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/server"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/version"
)

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	o := &options{}
	logging := logsapi.NewLoggingConfiguration()
	cmd := &cobra.Command{
		Use: operator.Program,
		Long: `berth-operator keeps the namespace of each ServiceScaffold, and the Secret of each
Certificate. It takes up a kind as soon as its CRD is installed. It is optional:
while it is down, what it has made stays, and no certificate is renewed.`,
		Version: version.Describe(operator.Program),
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
