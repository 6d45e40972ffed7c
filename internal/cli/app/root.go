// Package app is the kubectl berth command. It only reads, and answers with the scheduler's own code.
package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"berth.dev/berth/internal/version"
)

// errFindings ends a command that has worked, and has reported something wrong. The exit status is 1, and nothing more
// is printed.
var errFindings = errors.New("the report has findings")

// Run runs the program, and returns its exit status: 0, 1 for findings, or 2 for an error.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	root := NewCommand(streams)
	root.SetArgs(append([]string{}, args...)) // With nil, cobra would read the process's own.
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errFindings):
		return 1
	default:
		_, _ = fmt.Fprintln(streams.ErrOut, "error:", printable(err.Error()))
		return 2
	}
}

// NewCommand returns the root command, with every subcommand.
func NewCommand(streams genericiooptions.IOStreams) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-berth",
		Short: "See which databases would survive the loss of a zone, rack or node",
		Long: `See which databases would survive the loss of a zone, rack or node, and why a
member is where it is. It only reads, and works where Berth is not installed.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl berth"},
		Version:       version.Describe("kubectl-berth"),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})

	o := newOptions(streams)
	o.addFlags(root)
	root.AddCommand(newAudit(o), newCheck(o))
	root.AddCommand(newExplain(o), newPlan(o))
	return root
}
