package moves

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/cli/command"
	"berth.dev/berth/internal/cli/moveplan"
)

// repairRunner is the repair command.
type repairRunner struct {
	session
	allNamespaces bool
	selectorFlag  string

	// Complete sets these. namespace is empty for all.
	namespace string
	selector  labels.Selector
}

// NewRepairCommand returns kubectl berth repair.
func NewRepairCommand(env *command.Env) *cobra.Command {
	r := &repairRunner{session: newSession(env)}
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Make the fewest moves that leave no database AtRisk",
		Long: `Make the moves that kubectl berth audit advises for the groups that are AtRisk. Where
the advised member may not move, or the advised domain has no room, it takes another
that does as well.` + commonHelp,
		Example: `  # See what it would take in every namespace
  kubectl berth repair -A --dry-run

  # Repair one database
  kubectl berth repair -n shop -l app=orders`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              command.RunE(r),
	}
	r.addTo(cmd)
	set := cmd.Flags()
	set.BoolVarP(&r.allNamespaces, "all-namespaces", "A", false, "Repair every namespace. With --from, this is the default")
	set.StringVarP(&r.selectorFlag, "selector", "l", "", "Repair the databases of which this label selector matches a member")
	return cmd
}

// Validate checks the flags.
func (r *repairRunner) Validate() error { return r.validate(r.env) }

// Complete parses the selector, and finds the namespace.
func (r *repairRunner) Complete([]string) error {
	var err error
	r.selector, err = labels.Parse(r.selectorFlag)
	if err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	wholeFiles := r.env.Input.FromFiles() && !r.env.Input.NamespaceGiven()
	if r.allNamespaces || wholeFiles {
		return nil
	}
	r.namespace, err = r.env.Input.Namespace()
	return err
}

// Run plans the repair, and carries it out.
func (r *repairRunner) Run(ctx context.Context) error {
	nothing := "No group is AtRisk."
	if r.namespace != "" {
		nothing = "No group is AtRisk in namespace " + r.namespace + "; -A looks in all."
	}
	return r.planAndRun(ctx, nothing, func(in moveplan.Input) (*moveplan.Plan, error) {
		return moveplan.Repair(ctx, in, r.namespace, r.selector)
	})
}
