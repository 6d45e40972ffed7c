package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/source/snapshot"
)

type auditOptions struct {
	*options
	allNamespaces    bool
	selector, output string
	lose, loseNodes  []string
}

var auditFormats = []string{"wide", "json", "yaml", "html"}

// auditResources are all that an audit reads, besides operators' resources.
var auditResources = []string{
	snapshot.Nodes, snapshot.Pods, snapshot.Claims, snapshot.Volumes, snapshot.StatefulSets, snapshot.Classes,
	snapshot.Policies, snapshot.PodGroups,
}

func newAudit(shared *options) *cobra.Command {
	o := &auditOptions{options: shared}
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List every database with the losses that it survives, worst first",
		Long: `List every group of database members, whichever scheduler placed it, with its
layout and a verdict, worst first.

  AtRisk   another layout would survive more, or its policy's survive is not met
  Unknown  a label, a size or a permission is missing
  Limited  it does not survive every loss, and no layout on this cluster would
  Safe     it survives the loss of any one node, and of any one rack, zone or
           region where it could use several

The exit status is 1 if a group is AtRisk or would go down, and 2 on an error.`,
		Example: `  # Audit every namespace
  kubectl berth audit -A

  # Who goes down if a zone and one more node do?
  kubectl berth audit -A --lose topology.kubernetes.io/zone=eu-west-1a --lose-node worker-7

  # Write a map of the fleet
  kubectl berth audit -A -o html >audit.html

  # Audit a saved cluster
  kubectl get nodes,pods,statefulsets,pvc,pv,storageclasses -A -o yaml >cluster.yaml
  kubectl berth audit --from cluster.yaml`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "Audit every namespace. With --from, this is the default")
	flags.StringVarP(&o.selector, "selector", "l", "", "Keep the groups of which this label selector matches a member")
	flags.StringVarP(&o.output, "output", "o", "", "Output format: wide, json, yaml or html")
	flags.StringArrayVar(&o.lose, "lose", nil, "Show what is left without the nodes that have this `KEY=VALUE` label. Repeatable")
	flags.StringArrayVar(&o.loseNodes, "lose-node", nil, "Show what is left without the node of this `NAME`. Repeatable")
	completeFlag(cmd, "output", fixed(auditFormats))
	completeFlag(cmd, "lose", o.completeDomains)
	completeFlag(cmd, "lose-node", o.completeNodes)
	return cmd
}

// question checks the flags, and returns what they ask.
func (o *auditOptions) question() (q audit.Options, err error) {
	if o.output != "" {
		if err := oneOf("--output", o.output, auditFormats); err != nil {
			return q, err
		}
	}
	if q.Selector, err = labels.Parse(o.selector); err != nil {
		return q, fmt.Errorf("--selector: %w", err)
	}
	q.Loss.Nodes = o.loseNodes
	for _, text := range o.lose {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return q, fmt.Errorf("--lose is %q; give a node label as KEY=VALUE, such as topology.kubernetes.io/zone=a", text)
		}
		q.Loss.Labels = append(q.Loss.Labels, verdict.Label{Key: key, Value: value})
	}
	if !o.allNamespaces && (len(o.from) == 0 || *o.kube.Namespace != "") {
		q.Namespace, err = o.namespace()
	}
	return q, err
}

func (o *auditOptions) run(ctx context.Context) error {
	question, err := o.question()
	if err != nil {
		return err
	}
	s, err := o.read(ctx, snapshot.Request{Only: question.Namespace != "", Resources: auditResources})
	if err != nil {
		return err
	}
	if s.Lacks(snapshot.Pods, s.Namespace) && len(s.StatefulSets) == 0 {
		return errors.New("you may not list pods there; name a namespace in which you may with -n")
	}
	settings, err := o.settings()
	if err != nil {
		return err
	}
	question.Recognisers, question.DefaultPolicy = settings.Recognisers, settings.DefaultPolicy
	report, err := audit.Run(s, question)
	if err != nil {
		return err
	}

	switch o.output {
	case "json", "yaml":
		err = o.printData(o.output, report)
	case "html":
		err = report.WriteHTML(o.Out)
	default:
		err = o.printReport(report, question.Namespace)
	}
	o.warnOfMissing(s)
	for _, ignored := range s.IgnoredPolicies(question.Namespace) {
		_, _ = fmt.Fprintf(o.ErrOut, "Warning: %s\n", printLine(ignored))
	}
	if report.StrayNode != "" {
		_, _ = fmt.Fprintf(o.ErrOut, "Warning: pods are on nodes that are not in the file, such as %q, and count as down.\n", report.StrayNode)
	}
	if err == nil && report.Alarming() {
		return errFindings
	}
	return err
}
