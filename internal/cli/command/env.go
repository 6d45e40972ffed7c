package command

import (
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"

	"berth.dev/berth/internal/cli/completion"
	"berth.dev/berth/internal/cli/input"
	"berth.dev/berth/internal/cli/terminal"
)

// The values of --color.
const (
	colourAuto   = "auto"
	colourAlways = "always"
	colourNever  = "never"
)

var colourModes = []string{colourAuto, colourAlways, colourNever}

// Env is all that a command has of the outside: its streams, and the flags that every command takes. The flags have
// their values only once a [Runner] has started.
type Env struct {
	genericiooptions.IOStreams
	// Input reads the cluster, or the files of --from.
	Input *input.Reader

	colour string
}

// NewEnv returns the environment for the subcommands of root. It gives root the streams and the shared flags, which are
// checked before any subcommand runs.
func NewEnv(root *cobra.Command, streams genericiooptions.IOStreams) *Env {
	env := &Env{IOStreams: streams, Input: input.NewReader(streams)}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)

	flags := root.PersistentFlags()
	flags.StringVar(&env.colour, "color", colourAuto, "When to colour the output: auto, always or never")
	env.Input.AddFlags(flags)
	completion.Flag(root, "color", completion.Fixed(colourModes))
	completion.Flag(root, "namespace", completion.Namespaces(env.Input))
	completion.Flag(root, "context", completion.Contexts(env.Input))
	root.PersistentPreRunE = func(*cobra.Command, []string) error { return env.validate() }
	return env
}

func (e *Env) validate() error {
	if err := e.Input.Validate(); err != nil {
		return err
	}
	return oneOf("--color", e.colour, colourModes)
}

// Painter returns the painter for standard output. It colours if that is a terminal, unless --color says otherwise.
func (e *Env) Painter() terminal.Painter {
	if e.colour == colourAuto {
		return terminal.Painter{Enabled: printers.AllowsColorOutput(e.Out)}
	}
	return terminal.Painter{Enabled: e.colour == colourAlways}
}
