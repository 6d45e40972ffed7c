package plan

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cli/command"
	"berth.dev/berth/internal/cli/exit"
	"berth.dev/berth/internal/cli/input"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/source/snapshot"
)

// runner is the plan command.
type runner struct {
	env *command.Env

	output command.OutputFlag
	files  []string

	// manifest has the objects of the files. Complete sets it.
	manifest *snapshot.Snapshot
}

// NewCommand returns kubectl berth plan.
func NewCommand(env *command.Env) *cobra.Command {
	r := &runner{env: env}
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show where the pods of a manifest would land, before it is applied",
		Long: `Show where the StatefulSets and pods of a manifest would land, or why they would
not. Its claims, storage classes, policies and nodes count too, and a StatefulSet
that exists is scaled. Berth's own plugins run on a copy of the cluster: nothing
is created.

The exit status is 1 unless every pod is known to get a node, and 2 on an error.`,
		Example: `  # Will it start, and how will it be spread?
  kubectl berth plan -f orders.yaml -n shop

  # Try a chart against a saved cluster
  helm template orders ./chart | kubectl berth plan -f - --from cluster.yaml`,
		Args:              r.manifestByFlag,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              command.RunE(r),
	}
	r.output.AddTo(cmd, output.Wide, output.JSON, output.YAML)
	cmd.Flags().StringArrayVarP(&r.files, "filename", "f", nil, "The manifest: a `file`, a directory, or - for standard input. Repeatable")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	return cmd
}

// manifestByFlag refuses arguments, which are most likely files without their -f.
func (r *runner) manifestByFlag(_ *cobra.Command, args []string) error {
	if len(args) > 0 || len(r.files) == 0 {
		return errors.New("give the manifest with -f, as in: kubectl berth plan -f orders.yaml")
	}
	return nil
}

// Validate checks --output, and that standard input has one reader at most.
func (r *runner) Validate() error {
	if err := r.output.Validate(); err != nil {
		return err
	}
	if slices.Contains(r.files, input.Stdin) && r.env.Input.UsesStdin() {
		return errors.New("-f and --from cannot both read standard input")
	}
	return nil
}

// Complete reads --config and the manifest, so that a slip in either is found before the long read of a cluster.
func (r *runner) Complete([]string) error {
	if err := r.env.Input.LoadConfig(); err != nil {
		return err
	}
	namespace, err := r.env.Input.Namespace()
	if err != nil {
		return err
	}
	source := Source{
		Paths:     r.files,
		Stdin:     r.env.In,
		Namespace: namespace,
		Enforce:   r.env.Input.NamespaceGiven(),
	}
	r.manifest, err = source.Read()
	return err
}

// Run applies the manifest to a copy of the cluster, and prints what would happen.
func (r *runner) Run(ctx context.Context) error {
	cluster, settings, err := r.env.Input.Read(ctx, input.Scope{})
	if err != nil {
		return err
	}
	forecast, err := Make(ctx, cluster, r.manifest, settings.Configuration.Profiles)
	if err != nil {
		return err
	}
	output.WarnOfMissing(r.env.ErrOut, forecast.Missing)
	if err := r.print(forecast); err != nil {
		return err
	}
	if !forecast.Complete() {
		return exit.ErrFindings
	}
	return nil
}

// document is a forecast as -o json and -o yaml print it.
type document struct {
	metav1.TypeMeta
	*Forecast
}

func (r *runner) print(forecast *Forecast) error {
	format := r.output.Format
	if format.IsData() {
		return output.PrintData(r.env.Out, format, document{TypeMeta: output.TypeMeta("Plan"), Forecast: forecast})
	}
	sheet := printer{painter: r.env.Painter(), wide: format == output.Wide}
	_, err := io.WriteString(r.env.Out, sheet.render(forecast))
	return err
}
