package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"berth.dev/berth/internal/forecast"
	"berth.dev/berth/internal/snapshot"
	"berth.dev/berth/internal/topology"
)

type planOptions struct {
	*options
	files  []string
	output string
}

func newPlan(shared *options) *cobra.Command {
	o := &planOptions{options: shared}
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
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 || len(o.files) == 0 {
				return errors.New("give the manifest with -f, as in: kubectl berth plan -f orders.yaml")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "The manifest: a `file`, a directory, or - for standard input. Repeatable")
	flags.StringVarP(&o.output, "output", "o", "", "Output format: json or yaml")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	completeFlag(cmd, "output", fixed(dataFormats))
	return cmd
}

func (o *planOptions) run(ctx context.Context) error {
	if o.output != "" {
		if err := oneOf("--output", o.output, dataFormats); err != nil {
			return err
		}
	}
	if slices.Contains(o.files, "-") && slices.Contains(o.from, "-") {
		return errors.New("-f and --from cannot both read standard input")
	}
	settings, err := o.settings()
	if err != nil {
		return err
	}
	source := forecast.Source{Paths: o.files, Stdin: o.In, Enforce: *o.kube.Namespace != ""}
	if source.Namespace, err = o.namespace(); err != nil {
		return err
	}
	manifest, err := source.Read()
	if err != nil {
		return err
	}
	cluster, err := o.snapshot(ctx)
	if err != nil {
		return err
	}
	f, err := forecast.Make(ctx, cluster, manifest, settings.configuration.Profiles)
	if err != nil {
		return err
	}
	o.warnOfMissing(&snapshot.Snapshot{Missing: f.Missing})
	if o.output != "" {
		err = o.printData(o.output, f)
	} else {
		err = o.printForecast(f)
	}
	if err == nil && !f.Complete() {
		return errFindings
	}
	return err
}

func (o *planOptions) printForecast(f *forecast.Forecast) error {
	var s sheet
	for _, w := range f.Workloads {
		fmt.Fprintf(&s, "%s: %s\n", o.paint(bold, printLine(w.Namespace+"/"+w.Name)), o.describeOutcome(w))
		s.indent = "  "
		s.field("Pods", describePods(w)...)
		if w.Membership != nil && w.Placed != forecast.All {
			s.membership(w.Membership)
		} else if w.Membership != nil && w.Membership.Policy.Name != "" {
			s.field("Policy", describePolicy(w.Membership.Policy))
		}
		s.diagnosis(w.Diagnosis)
		s.field("Warning", w.Warning)
		s.indent = ""
		s.WriteString("\n")
	}
	if len(f.Workloads) == 0 {
		s.WriteString("The manifest asks for no pods.\n\n")
	}
	for _, note := range f.Notes {
		fmt.Fprintf(&s, "Note: %s.\n", printLine(note))
	}
	fmt.Fprintf(&s, "Not simulated: %s.\n", strings.Join(f.NotSimulated, "; "))
	_, err := s.WriteTo(o.Out)
	return err
}

func (o *planOptions) describeOutcome(w *forecast.Workload) string {
	placed := 0
	for _, p := range w.Pods {
		if p.Node != "" {
			placed++
		}
	}
	var text string
	switch counted := fmt.Sprintf("%d of %s would run", placed, quantity(len(w.Pods), "pod")); w.Placed {
	case forecast.All:
		text = o.paint(green, counted)
	case forecast.Some:
		text = o.paint(yellow, counted)
	case forecast.None:
		text = o.paint(red, "would not start")
	default:
		text = o.paint(cyan, "unknown")
	}
	if len(w.Spread) == 0 || topology.LevelName(w.Level) == "node" {
		return text
	}
	var parts []string
	for _, domain := range slices.Sorted(maps.Keys(w.Spread)) {
		parts = append(parts, fmt.Sprintf("%d in %s", w.Spread[domain], domain))
	}
	return text + printLine("; by "+topology.LevelName(w.Level)+", "+strings.Join(parts, ", "))
}

// describePods gives a line to each pod that has a node, and one to each run of pods that have none.
func describePods(w *forecast.Workload) (lines []string) {
	width := 0
	for _, p := range w.Pods {
		width = max(width, len(p.Name))
	}
	for i := 0; i < len(w.Pods); i++ {
		p, name := w.Pods[i], w.Pods[i].Name
		if p.Node == "" {
			for i+1 < len(w.Pods) && w.Pods[i+1].State == p.State {
				i++
				name = p.Name + " to " + w.Pods[i].Name
			}
		}
		text := map[forecast.State]string{
			forecast.Placed: "goes to " + p.Node, forecast.Stays: "stays on " + p.Node, forecast.Pending: "Pending",
			forecast.NotCreated: "not created until the pod before is ready", forecast.Undecided: "unknown",
		}[p.State]
		if level := topology.LevelName(w.Level); p.Domain != "" && level != "node" {
			text += " (" + level + " " + p.Domain + ")"
		}
		if len(p.Preempts) > 0 {
			text += ", preempting " + strings.Join(p.Preempts, ", ")
		}
		lines = append(lines, fmt.Sprintf("%-*s  %s", width, name, text))
	}
	return lines
}
