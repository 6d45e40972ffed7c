package moves

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"berth.dev/berth/internal/cli/command"
	"berth.dev/berth/internal/cli/completion"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/model/verdict"
)

// commonHelp ends the help of each command.
const commonHelp = `

It prints its plan, and changes nothing until you answer yes or give --yes. It then
shows the progress. berth-controller does the work, so Ctrl-C stops nothing. That
needs controller.moves.enabled in the chart, and a policy with spec.moves.allow.

The exit status is 1 if anything that was asked for is refused, is declined or does
not succeed, and 2 on an error.`

// flags are those that the three commands share.
type flags struct {
	output      command.OutputFlag
	yes         bool
	dryRun      bool
	wait        bool
	waitForRoom bool
	timeout     time.Duration
}

func (f *flags) addTo(cmd *cobra.Command) {
	f.output.AddTo(cmd, output.JSON, output.YAML)
	set := cmd.Flags()
	set.BoolVarP(&f.yes, "yes", "y", false, "Carry the plan out without asking")
	set.BoolVar(&f.dryRun, "dry-run", false, "Only print the plan. This needs no right to write, and works with --from")
	set.BoolVar(&f.wait, "wait", true, "Show the progress until all moves have ended, or one is Stalled")
	set.BoolVar(&f.waitForRoom, "wait-for-room", false, "Create a move even if no node has room for it. It waits until one has")
	set.DurationVar(&f.timeout, "timeout", 0, "Stop showing the progress after this long, such as 30m. The moves go on. 0 is no limit")
}

func (f *flags) validate(env *command.Env) error {
	if env.Input.FromFiles() && !f.dryRun {
		return errors.New("--from reads a file, in which nothing can be moved; add --dry-run to see the plan")
	}
	if f.timeout < 0 {
		return fmt.Errorf("--timeout is %s; use 0 or more", f.timeout)
	}
	return f.output.Validate()
}

// toFlag is --to.
type toFlag []string

func (f *toFlag) addTo(cmd *cobra.Command, env *command.Env) {
	cmd.Flags().StringArrayVar((*[]string)(f), "to", nil, "Use only the nodes that have this `KEY=VALUE` label. Repeatable, for several keys")
	completion.Flag(cmd, "to", completion.Domains(env.Input))
}

func (f *toFlag) parse() (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range *f {
		label, ok := verdict.ParseLabel(pair)
		isValid := ok && len(validation.IsQualifiedName(label.Key)) == 0 && len(validation.IsValidLabelValue(label.Value)) == 0
		if !isValid {
			return nil, fmt.Errorf("--to is %q; give a node label as KEY=VALUE, such as topology.kubernetes.io/zone=c", pair)
		}
		if earlier, isSet := labels[label.Key]; isSet && earlier != label.Value {
			return nil, fmt.Errorf("--to has two values for %s, and no node has both; give one", label.Key)
		}
		labels[label.Key] = label.Value
	}
	return labels, nil
}
