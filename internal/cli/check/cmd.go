package check

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"berth.dev/berth/internal/cli/command"
	"berth.dev/berth/internal/cli/exit"
	"berth.dev/berth/internal/cli/input"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/source/config"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// runner is the check command.
type runner struct {
	env *command.Env

	output command.OutputFlag
}

// NewCommand returns kubectl berth check.
func NewCommand(env *command.Env) *cobra.Command {
	r := &runner{env: env}
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check that a cluster is ready for Berth",
		Long: `Check the server's version, the nodes' topology labels, the storage classes and
their drivers, an autoscaler and its pools, and that the schedulers which pods name run.
It also says how Berth reads each storage class.

The exit status is 1 if a check has Failed, and 2 on an error.`,
		Example: `  # Before installing, with the configuration that Berth will have
  kubectl berth check --config scheduler-config.yaml`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              command.RunE(r),
	}
	r.output.AddTo(cmd, output.JSON, output.YAML)
	return cmd
}

// Validate checks --output.
func (r *runner) Validate() error {
	return r.output.Validate()
}

// Complete has nothing to work out, since a check is always of the whole cluster.
func (r *runner) Complete([]string) error {
	return nil
}

// Run checks the cluster, and prints the findings.
func (r *runner) Run(ctx context.Context) error {
	began := time.Now() // A long read must not age the leases.
	cluster, settings, err := r.env.Input.Read(ctx, input.Scope{})
	if err != nil {
		return err
	}
	options := optionsOf(settings)
	if !r.env.Input.FromFiles() {
		options.Now = began
	}
	report := Run(cluster, options)

	if err := r.print(report); err != nil {
		return err
	}
	if report.Failed() {
		return exit.ErrFindings
	}
	return nil
}

func optionsOf(settings *config.Settings) Options {
	options := Options{
		DefaultPolicy: settings.DefaultPolicy(berth.SchedulerName),
		Lease:         settings.Configuration.LeaderElection.ResourceName,
	}
	for _, profile := range settings.Configuration.Profiles {
		options.Schedulers = append(options.Schedulers, profile.SchedulerName)
	}
	return options
}

func (r *runner) print(report *Report) error {
	if r.output.Format.IsData() {
		return output.PrintData(r.env.Out, r.output.Format, report)
	}
	_, err := io.WriteString(r.env.Out, render(report, r.env.Painter()))
	return err
}
