package command

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"berth.dev/berth/internal/cli/completion"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/text"
)

// OutputFlag is a command's --output flag.
type OutputFlag struct {
	// Format is what the user has asked for.
	Format output.Format

	allowed []string
}

// AddTo adds the flag to a command, with its help and completion. The formats are those that the command has besides text.
func (f *OutputFlag) AddTo(cmd *cobra.Command, formats ...output.Format) {
	for _, format := range formats {
		f.allowed = append(f.allowed, string(format))
	}
	cmd.Flags().StringVarP((*string)(&f.Format), "output", "o", "", "Output format: "+text.List(f.allowed, "or"))
	completion.Flag(cmd, "output", completion.Fixed(f.allowed))
}

// Validate refuses a format that the command does not have.
func (f *OutputFlag) Validate() error {
	if f.Format == output.Text {
		return nil
	}
	return oneOf("--output", string(f.Format), f.allowed)
}

// oneOf checks the value of a flag.
func oneOf(flag, value string, allowed []string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q; use %s", flag, value, text.List(allowed, "or"))
}
