package app

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/cli/capacity"
	"berth.dev/berth/internal/cli/check"
	"berth.dev/berth/internal/cli/command"
	"berth.dev/berth/internal/cli/exit"
	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/cli/moves"
	"berth.dev/berth/internal/cli/plan"
	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/version"
)

// NewCommand returns the root command, with every subcommand.
func NewCommand(streams genericiooptions.IOStreams) *cobra.Command {
	root := newRoot()
	env := command.NewEnv(root, streams)
	root.AddCommand(
		audit.NewCommand(env),
		capacity.NewCommand(env),
		check.NewCommand(env),
		explain.NewCommand(env),
		plan.NewCommand(env),
		moves.NewMoveCommand(env),
		moves.NewRepairCommand(env),
		moves.NewEvacuateCommand(env),
	)
	return root
}

// Run runs the program, and returns its exit status: 0, 1 for findings, or 2 for an error.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	root := NewCommand(streams)
	root.SetArgs(append([]string{}, args...)) // With nil, cobra would read the process's own.
	err := root.ExecuteContext(ctx)
	status := exit.Status(err)
	if status == exit.Error {
		_, _ = fmt.Fprintln(streams.ErrOut, "error:", terminal.Printable(err.Error()))
	}
	return status
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-berth",
		Short: "See which databases would survive the loss of a zone, rack or node",
		Long: `See which databases would survive the loss of a zone, rack or node, and why a
member is where it is. Only move, repair and evacuate change anything, after they
have shown a plan and you have agreed. The other commands only read, and work
where Berth is not installed.`,
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl berth"},
		Version:     version.Describe("kubectl-berth"),
		// Run prints errors, and the usage would bury them.
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	return root
}
