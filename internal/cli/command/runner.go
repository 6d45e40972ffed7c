package command

import (
	"context"

	"github.com/spf13/cobra"
)

// Runner holds a command's flags, and does its work. The steps are kubectl's. Here Validate comes first, so that a slip in
// a flag is refused before any file is opened, and before standard input is waited for.
type Runner interface {
	// Validate checks the flags. It reads nothing.
	Validate() error
	// Complete turns the flags and arguments into the question to answer. It may read local files, such as the kubeconfig.
	Complete(args []string) error
	// Run reads the cluster, answers the question and prints the answer.
	Run(ctx context.Context) error
}

// RunE returns the RunE of a cobra command, which takes a runner through its steps until one fails.
func RunE(runner Runner) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := runner.Validate(); err != nil {
			return err
		}
		if err := runner.Complete(args); err != nil {
			return err
		}
		return runner.Run(cmd.Context())
	}
}
