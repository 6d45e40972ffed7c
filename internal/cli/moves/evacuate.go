package moves

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/cli/command"
	"berth.dev/berth/internal/cli/completion"
	"berth.dev/berth/internal/cli/moveplan"
)

// evacuateRunner is the evacuate command.
type evacuateRunner struct {
	session
	toFlag   toFlag
	selector string

	// evacuation is what the flags ask. Complete sets it.
	evacuation moveplan.Evacuation
}

// NewEvacuateCommand returns kubectl berth evacuate.
func NewEvacuateCommand(env *command.Env) *cobra.Command {
	r := &evacuateRunner{session: newSession(env)}
	cmd := &cobra.Command{
		Use:   "evacuate (NODE... | -l SELECTOR)",
		Short: "Cordon nodes, and move every member of a database off them",
		Long: `Cordon nodes, and move every member that runs there or has its data there, in all
namespaces. Other pods are left to kubectl drain. You can also name a node that is
deleted already, to replace the members that were lost with it. Run it again to see
how far the moves are: no member gets a second one.` + commonHelp,
		Example: `  # Retire one node
  kubectl berth evacuate worker-7

  # Move from one pool to another
  kubectl berth evacuate -l pool=old --to pool=new`,
		ValidArgsFunction: completion.Arguments(completion.Nodes(env.Input)),
		RunE:              command.RunE(r),
	}
	r.addTo(cmd)
	r.toFlag.addTo(cmd, env)
	cmd.Flags().StringVarP(&r.selector, "selector", "l", "", "Evacuate the nodes that this label selector matches")
	return cmd
}

// Validate checks the flags.
func (r *evacuateRunner) Validate() error {
	if r.env.Input.NamespaceGiven() {
		return errors.New("evacuate moves the members of all namespaces; leave out -n, or use kubectl berth move")
	}
	return r.validate(r.env)
}

// Complete works out which nodes are meant, and where their members are to go.
func (r *evacuateRunner) Complete(args []string) error {
	selector, err := labels.Parse(r.selector)
	if err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	hasNames := len(args) > 0
	hasSelector := !selector.Empty()
	if hasNames == hasSelector || slices.Contains(args, "") {
		return errors.New("name the nodes or give -l, and not both, as in: kubectl berth evacuate worker-7")
	}
	if hasSelector {
		r.evacuation.Selector = selector
	}
	r.evacuation.Names = args
	r.evacuation.To, err = r.toFlag.parse()
	return err
}

// Run plans the evacuation, and carries it out.
func (r *evacuateRunner) Run(ctx context.Context) error {
	return r.planAndRun(ctx, "No member is on the nodes.", func(in moveplan.Input) (*moveplan.Plan, error) {
		return moveplan.Evacuate(ctx, in, r.evacuation)
	})
}
