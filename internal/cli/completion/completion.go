package completion

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/cli/input"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/snapshot"
)

// Values returns what to offer. It is called once the flags that have been typed are parsed.
type Values func(context.Context) []string

// Flag offers values for one of a command's flags. The flag must have been added.
func Flag(cmd *cobra.Command, name string, values Values) {
	complete := func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return values(cmd.Context()), cobra.ShellCompDirectiveNoFileComp
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

// ListFlag offers the words of a flag that takes a list with commas. After a comma, it offers those that the list lacks. The
// word alone cannot be in a list.
func ListFlag(cmd *cobra.Command, name string, words []string, alone string) {
	complete := func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		listed := typed[:strings.LastIndex(typed, ",")+1]
		var offers []string
		if listed == "" {
			offers = append(offers, alone)
		}
		for _, word := range words {
			isWord := func(other string) bool { return strings.EqualFold(other, word) }
			if !slices.ContainsFunc(strings.Split(listed, ","), isWord) {
				offers = append(offers, listed+word)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

// OneArgument offers values for a command that takes a single argument.
func OneArgument(values Values) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return values(cmd.Context()), cobra.ShellCompDirectiveNoFileComp
	}
}

// Arguments offers values for a command that takes several, but for those that it has already.
func Arguments(values Values) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		isTyped := func(value string) bool { return slices.Contains(args, value) }
		return slices.DeleteFunc(slices.Clone(values(cmd.Context())), isTyped), cobra.ShellCompDirectiveNoFileComp
	}
}

// Fixed offers the given values.
func Fixed(values []string) Values {
	return func(context.Context) []string { return values }
}

// Contexts offers the kubeconfig's contexts.
func Contexts(reader *input.Reader) Values {
	return func(context.Context) []string { return reader.Contexts() }
}

// Namespaces offers the names of namespaces.
func Namespaces(reader *input.Reader) Values {
	return func(ctx context.Context) []string {
		objects := reader.Glance(ctx, input.Scope{Resources: []string{snapshot.Namespaces}})
		var names []string
		for _, namespace := range objects.Of(v1.Resource(snapshot.Namespaces)) {
			names = append(names, namespace.GetName())
		}
		return names
	}
}

// Pods offers the pods of the namespace, and reads no other.
func Pods(reader *input.Reader) Values {
	return func(ctx context.Context) []string {
		namespace, err := reader.Namespace()
		if err != nil {
			return nil
		}
		objects := reader.Glance(ctx, input.Scope{Resources: []string{snapshot.Pods}, OneNamespace: true})
		var names []string
		for _, pod := range objects.Pods {
			if pod.Namespace == namespace { // A file is read whole.
				names = append(names, pod.Name)
			}
		}
		slices.Sort(names)
		return names
	}
}

// Nodes offers the names of nodes.
func Nodes(reader *input.Reader) Values {
	return func(ctx context.Context) []string {
		var names []string
		for _, node := range readNodes(ctx, reader) {
			names = append(names, node.Name)
		}
		return names
	}
}

// Domains offers the labels of regions, zones and racks, as KEY=VALUE.
func Domains(reader *input.Reader) Values {
	return func(ctx context.Context) []string {
		levels := topology.DefaultLevels()
		widerThanANode := levels[:len(levels)-1]
		labels := sets.New[string]()
		for _, node := range readNodes(ctx, reader) {
			for _, key := range widerThanANode {
				if value := node.Labels[key]; value != "" {
					labels.Insert(key + "=" + value)
				}
			}
		}
		return sets.List(labels)
	}
}

func readNodes(ctx context.Context, reader *input.Reader) []*v1.Node {
	return reader.Glance(ctx, input.Scope{Resources: []string{snapshot.Nodes}}).Nodes
}
