package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cli/plan"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/snapshot"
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
	flags.StringVarP(&o.output, "output", "o", "", "Output format: wide, json or yaml")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	completeFlag(cmd, "output", fixed(sheetFormats))
	return cmd
}

func (o *planOptions) run(ctx context.Context) error {
	if o.output != "" {
		if err := oneOf("--output", o.output, sheetFormats); err != nil {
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
	source := plan.Source{Paths: o.files, Stdin: o.In, Enforce: *o.kube.Namespace != ""}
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
	f, err := plan.Make(ctx, cluster, manifest, settings.Configuration.Profiles)
	if err != nil {
		return err
	}
	o.warnOfMissing(&snapshot.Snapshot{Missing: f.Missing})
	if o.output != "" && o.output != "wide" {
		err = o.printData(o.output, struct {
			metav1.TypeMeta
			*plan.Forecast
		}{reportOfKind("Plan"), f})
	} else {
		err = o.printForecast(f)
	}
	if err == nil && !f.Complete() {
		return errFindings
	}
	return err
}

func (o *planOptions) printForecast(f *plan.Forecast) error {
	s := sheet{wide: o.output == "wide"}
	for _, w := range f.Workloads {
		s.printf("%s: %s\n", o.paint(bold, printLine(w.Namespace+"/"+w.Name)), o.describeOutcome(w))
		s.indent = "  "
		s.field("Pods", describePods(w)...)
		if w.Membership != nil && (w.Placed != plan.All || s.wide) {
			s.membership(w.Membership)
		} else if w.Membership != nil && w.Membership.Policy.Name != "" {
			s.field("Policy", describePolicy(w.Membership.Policy))
		}
		s.diagnosis(w.Diagnosis)
		s.field("Warning", w.Warning)
		s.indent = ""
		s.printf("\n")
	}
	if len(f.Workloads) == 0 {
		s.printf("The manifest asks for no pods.\n\n")
	}
	for _, note := range f.Notes {
		s.printf("Note: %s.\n", printLine(note))
	}
	s.printf("Not simulated: %s.\n", strings.Join(f.NotSimulated, "; "))
	_, err := s.text.WriteTo(o.Out)
	return err
}

func (o *planOptions) describeOutcome(w *plan.Workload) string {
	placed := 0
	for _, p := range w.Pods {
		if p.Node != "" {
			placed++
		}
	}
	var text string
	switch counted := fmt.Sprintf("%d of %s would run", placed, quantity(len(w.Pods), "pod")); w.Placed {
	case plan.All:
		text = o.paint(green, counted)
	case plan.Some:
		text = o.paint(yellow, counted)
	case plan.None:
		text = o.paint(red, "would not start")
	default:
		text = o.paint(cyan, "unknown")
	}
	if len(w.Spread) == 0 || topology.LevelName(w.Level) == "node" {
		return text
	}
	var parts []string
	for _, domain := range slices.Sorted(maps.Keys(w.Spread)) {
		parts = append(parts, fmt.Sprintf("%s=%d", domain, w.Spread[domain]))
	}
	return text + printLine("; members by "+topology.LevelName(w.Level)+": "+strings.Join(parts, " "))
}

// describePods gives a line to each pod that has a node, and one to each run of pods that have none.
func describePods(w *plan.Workload) []string {
	var names, lines []string
	width := 0
	for first, last := 0, 0; first < len(w.Pods); first = last + 1 {
		p := w.Pods[first]
		for last = first; p.Node == "" && last+1 < len(w.Pods) && w.Pods[last+1].State == p.State; {
			last++
		}
		name := p.Name
		if last == first+1 {
			name += ", " + w.Pods[last].Name
		} else if last > first {
			name += " to " + w.Pods[last].Name
		}
		names, lines, width = append(names, name), append(lines, describeFate(p, topology.LevelName(w.Level))), max(width, len(name))
	}
	for i, name := range names {
		lines[i] = fmt.Sprintf("%-*s  %s", width, name, lines[i])
	}
	return lines
}

func describeFate(p plan.Pod, level string) string {
	text := map[plan.State]string{
		plan.Placed: "goes to " + p.Node, plan.Stays: "stays on " + p.Node, plan.Pending: "Pending",
		plan.NotCreated: "not created until the pod before is ready", plan.Undecided: "unknown", plan.Refused: "refused",
	}[p.State]
	if p.Domain != "" && level != "node" {
		text += " (" + level + " " + p.Domain + ")"
	}
	if len(p.Preempts) > 0 {
		text += ", preempting " + strings.Join(p.Preempts, ", ")
	}
	return text
}
