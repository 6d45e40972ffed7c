package moves

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"berth.dev/berth/internal/cli/command"
	"berth.dev/berth/internal/cli/completion"
	"berth.dev/berth/internal/cli/input"
	"berth.dev/berth/internal/cli/moveplan"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/source/snapshot"
)

// moveRunner is the move command.
type moveRunner struct {
	session
	toFlag toFlag
	undo   bool

	// Complete sets these. With --undo, name may be a MemberMove's.
	namespace string
	name      string
	to        map[string]string
}

// NewMoveCommand returns kubectl berth move.
func NewMoveCommand(env *command.Env) *cobra.Command {
	r := &moveRunner{session: newSession(env)}
	cmd := &cobra.Command{
		Use:   "move POD",
		Short: "Move one member of a database to another node, or undo that",
		Long: `Move one member of a database to another node. If its volumes can follow it, its pod
is only evicted. Otherwise it is rebuilt: its claims are deleted, the database
refills it from the other members, and its old volumes are kept for a while.

With --undo, name the pod or its MemberMove. A move that has not ended is called off,
and the member gets its old volumes again.` + commonHelp,
		Example: `  # Move a member to zone c
  kubectl berth move orders-2 -n shop --to topology.kubernetes.io/zone=c

  # Only see whether it could move
  kubectl berth move orders-2 -n shop --dry-run

  # Give a stalled member its old volumes again
  kubectl berth move orders-2 -n shop --undo`,
		Args:              onePodArgument,
		ValidArgsFunction: completion.OneArgument(r.offers),
		RunE:              command.RunE(r),
	}
	r.addTo(cmd)
	r.toFlag.addTo(cmd, env)
	cmd.Flags().BoolVar(&r.undo, "undo", false, "Undo the move of this pod, or the MemberMove of this name")
	return cmd
}

func onePodArgument(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one pod, as in: kubectl berth move orders-2 -n shop")
	}
	return nil
}

// offers returns the namespace's pods or, with --undo, its moves that have not ended.
func (r *moveRunner) offers(ctx context.Context) []string {
	if !r.undo {
		return completion.Pods(r.env.Input)(ctx)
	}
	namespace, err := r.env.Input.Namespace()
	if err != nil {
		return nil
	}
	var names []string
	objects := r.env.Input.Glance(ctx, input.Scope{Resources: []string{snapshot.Moves}, OneNamespace: true})
	for _, m := range objects.MemberMoves() {
		if m.Namespace == namespace && !move.Ended(m) {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Validate checks the flags.
func (r *moveRunner) Validate() error {
	if r.undo && (len(r.toFlag) > 0 || r.waitForRoom) {
		return errors.New("--undo takes a member back to its old volumes; leave out --to and --wait-for-room")
	}
	return r.validate(r.env)
}

// Complete works out which member is meant, and where it is to go.
func (r *moveRunner) Complete(args []string) error {
	var err error
	r.to, err = r.toFlag.parse()
	if err != nil {
		return err
	}
	r.name, err = r.parseName(args[0])
	if err != nil {
		return err
	}
	r.namespace, err = r.env.Input.Namespace()
	return err
}

// parseName takes NAME or, as kubectl does, KIND/NAME.
func (r *moveRunner) parseName(argument string) (string, error) {
	kinds := []string{"po", "pod", "pods"}
	if r.undo {
		kinds = append(kinds, "membermove", "membermoves", "membermove.berth.dev")
	}
	kind, name, hasKind := strings.Cut(argument, "/")
	if !hasKind {
		name = argument
	}
	if name == "" || (hasKind && !slices.Contains(kinds, kind)) {
		return "", fmt.Errorf("%q is not a pod; give a pod's name, and its namespace with -n", argument)
	}
	return name, nil
}

// Run plans the move or its undoing, and carries that out.
func (r *moveRunner) Run(ctx context.Context) error {
	if !r.undo {
		return r.planAndRun(ctx, "", func(in moveplan.Input) (*moveplan.Plan, error) {
			return moveplan.One(ctx, in, r.namespace, r.name, r.to)
		})
	}
	cluster, _, err := r.env.Input.Read(ctx, input.Scope{Resources: []string{snapshot.Moves, snapshot.Nodes}, OneNamespace: true})
	if err != nil {
		return err
	}
	plan, err := moveplan.Undo(cluster, r.namespace, r.name)
	if err != nil {
		return err
	}
	return r.run(ctx, plan)
}
