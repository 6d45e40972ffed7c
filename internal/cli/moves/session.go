package moves

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"k8s.io/cli-runtime/pkg/printers"

	"berth.dev/berth/internal/cli/command"
	"berth.dev/berth/internal/cli/exit"
	"berth.dev/berth/internal/cli/input"
	"berth.dev/berth/internal/cli/moveplan"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/text"
)

// session is one run of any of the three commands.
type session struct {
	flags
	env *command.Env

	// connect returns the cluster to change.
	connect func() (*client, error)
	// patience is how long the controller may take to give its first answer, and pause how long to wait after a broken watch.
	patience time.Duration
	pause    time.Duration
}

func newSession(env *command.Env) session {
	return session{
		env:      env,
		connect:  func() (*client, error) { return newClient(env.Input) },
		patience: 30 * time.Second,
		pause:    time.Second,
	}
}

// planAndRun reads every namespace, since they share the nodes, and runs the plan that it has had made. nothing is what to say if
// that has no member in it.
func (s *session) planAndRun(ctx context.Context, nothing string, makePlan func(moveplan.Input) (*moveplan.Plan, error)) error {
	cluster, settings, err := s.env.Input.Read(ctx, input.Scope{MakesPods: true})
	if err != nil {
		return err
	}
	progress := terminal.StartProgress(s.env.ErrOut, "Planning")
	plan, err := makePlan(moveplan.Input{Cluster: cluster, Settings: settings, WaitForRoom: s.waitForRoom})
	progress.Stop()
	if err != nil {
		return err
	}
	if len(plan.Moves)+len(plan.Existing)+len(plan.Refused) == 0 {
		s.tell("%s", nothing)
	}
	return s.run(ctx, plan)
}

// run shows a plan, and carries it out if it may. The data of -o json comes last, even after an error, so it tells what was done.
func (s *session) run(ctx context.Context, plan *moveplan.Plan) error {
	isData := s.output.Format.IsData()
	if !isData || !s.dryRun {
		painter := terminal.Painter{Enabled: !isData && s.env.Painter().Enabled}
		if _, err := io.WriteString(s.forPeople(), plan.Render(painter)); err != nil {
			return err
		}
	}

	var outcome error
	if !s.dryRun {
		outcome = s.carryOut(ctx, plan)
	}
	if isData {
		if err := output.PrintData(s.env.Out, s.output.Format, plan); err != nil {
			return err
		}
	}
	if outcome == nil && len(plan.Refused) > 0 {
		return exit.ErrFindings
	}
	return outcome
}

func (s *session) carryOut(ctx context.Context, plan *moveplan.Plan) error {
	hasAnyToFollow := s.wait && len(plan.Followed()) > 0
	if !plan.Changes() && !hasAnyToFollow {
		return nil
	}
	cluster, err := s.connect()
	if err != nil {
		return err
	}
	if err := cluster.rehearse(ctx, plan, s.wait); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	s.report("")
	if plan.Changes() && !s.yes && !s.agrees(plan) {
		s.tell("Nothing was changed. Answer yes, or give --yes.")
		return exit.ErrFindings
	}

	// Until here, Ctrl-C ends the program as it does any other.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	plan.Applied = plan.Changes()
	if err := cluster.apply(ctx, plan, s.report); err != nil {
		return fmt.Errorf("%w; what was done until then stays, and the same command does the rest", err)
	}
	if !s.wait || len(plan.Followed()) == 0 {
		return nil
	}
	return s.follow(ctx, cluster, plan)
}

// agrees asks the user. Anything but a yes is a no, and so is the end of the input.
func (s *session) agrees(plan *moveplan.Plan) bool {
	var deeds []string
	if len(plan.Cordon) > 0 {
		deeds = append(deeds, "cordon "+text.Count(len(plan.Cordon), "node"))
	}
	if len(plan.Moves) > 0 {
		deeds = append(deeds, "move "+text.Count(len(plan.Moves), "member"))
	}
	if plan.Undo != nil {
		deeds = append(deeds, "undo this move")
	}
	_, _ = fmt.Fprintf(s.env.ErrOut, "Do you want to %s? [y/N] ", text.List(deeds, "and"))

	const longestAnswer = 1024
	answer, err := bufio.NewReader(io.LimitReader(s.env.In, longestAnswer)).ReadString('\n')
	if !strings.HasSuffix(answer, "\n") || !isTerminal(s.env.In) { // Nothing has ended the question's line.
		s.tell("")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return false
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

func isTerminal(in io.Reader) bool {
	file, isFile := in.(*os.File)
	return isFile && printers.IsTerminal(file)
}

// forPeople returns the stream for the plan and the progress. With -o json, standard output has only the data.
func (s *session) forPeople() io.Writer {
	if s.output.Format.IsData() {
		return s.env.ErrOut
	}
	return s.env.Out
}

// report prints a line of the progress. One that cannot be written does not fail the command.
func (s *session) report(format string, args ...any) {
	_, _ = fmt.Fprintln(s.forPeople(), terminal.Line(fmt.Sprintf(format, args...)))
}

// tell prints a line on standard error.
func (s *session) tell(format string, args ...any) {
	_, _ = fmt.Fprintln(s.env.ErrOut, terminal.Line(fmt.Sprintf(format, args...)))
}
