package app

import (
	"bytes"
	"context"
	"time"

	"github.com/spf13/cobra"

	"berth.dev/berth/internal/cli/check"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var checkFormats = []string{"json", "yaml"}

var checkColours = map[string]colour{
	string(check.OK): green, string(check.Unknown): yellow, string(check.Warning): yellow, string(check.Failed): red,
}

func newCheck(o *options) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check that a cluster is ready for Berth",
		Long: `Check the server's version, the nodes' topology labels, the storage classes and
their drivers, signs of an autoscaler, and that the schedulers which pods name run.

The exit status is 1 if a check has Failed, and 2 on an error.`,
		Example: `  # Before installing, with the configuration that Berth will have
  kubectl berth check --config scheduler-config.yaml`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return runCheck(cmd.Context(), o, output) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "Output format: json or yaml")
	completeFlag(cmd, "output", fixed(checkFormats))
	return cmd
}

func runCheck(ctx context.Context, o *options, output string) error {
	if output != "" {
		if err := oneOf("--output", output, checkFormats); err != nil {
			return err
		}
	}
	began := time.Now() // A long read must not age the leases.
	s, err := o.snapshot(ctx)
	if err != nil {
		return err
	}
	settings, err := o.settings()
	if err != nil {
		return err
	}
	options := check.Options{
		DefaultPolicy: settings.DefaultPolicy(berth.SchedulerName), Lease: settings.Configuration.LeaderElection.ResourceName,
	}
	for _, p := range settings.Configuration.Profiles {
		options.Schedulers = append(options.Schedulers, p.SchedulerName)
	}
	if s.Server != nil {
		options.Now = began
	}
	report := check.Run(s, options)

	if output != "" {
		err = o.printData(output, report)
	} else {
		rows := [][]string{{"CHECK", "STATUS", "MESSAGE"}}
		for _, f := range report.Findings {
			rows = append(rows, []string{f.Check, string(f.Status), f.Message})
		}
		var out bytes.Buffer
		o.printRows(&out, rows, 1, checkColours)
		_, err = out.WriteTo(o.Out)
	}
	if err == nil && report.Failed() {
		return errFindings
	}
	return err
}
