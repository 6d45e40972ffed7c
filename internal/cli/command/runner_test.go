package command

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/spf13/cobra"
)

// recorder notes the steps that it is taken through, and fails at one of them.
type recorder struct {
	failAt string
	steps  []string
}

func (r *recorder) step(name string) error {
	r.steps = append(r.steps, name)
	if name == r.failAt {
		return errors.New(name)
	}
	return nil
}

func (r *recorder) Validate() error           { return r.step("Validate") }
func (r *recorder) Complete([]string) error   { return r.step("Complete") }
func (r *recorder) Run(context.Context) error { return r.step("Run") }

func TestARunnerStopsAtTheFirstStepThatFails(t *testing.T) {
	steps := []string{"Validate", "Complete", "Run"}
	for i, failAt := range steps {
		runner := &recorder{failAt: failAt}
		err := RunE(runner)(&cobra.Command{}, nil)
		if err == nil || err.Error() != failAt || !slices.Equal(runner.steps, steps[:i+1]) {
			t.Errorf("got %v after %q, want the error of %s after %q", err, runner.steps, failAt, steps[:i+1])
		}
	}
}
