package app

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/source/snapshot"
)

// completeFlag offers values for a flag. The shell narrows them down to what has been typed.
func completeFlag(cmd *cobra.Command, flag string, values func(*cobra.Command) []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return values(cmd), cobra.ShellCompDirectiveNoFileComp
	}))
}

func fixed(values []string) func(*cobra.Command) []string {
	return func(*cobra.Command) []string { return values }
}

// glance reads one resource for a completion, which has nowhere to show an error.
func (o *options) glance(cmd *cobra.Command, resource string) *snapshot.Snapshot {
	request := snapshot.Request{Resources: []string{resource}, PageSize: o.chunkSize}
	var s *snapshot.Snapshot
	if len(o.from) > 0 {
		if !slices.Contains(o.from, "-") {
			s, _ = snapshot.FromFiles(o.from, nil)
		}
	} else if config, err := o.kube.ToRESTConfig(); err == nil {
		s, _ = snapshot.FromCluster(cmd.Context(), config, request)
	}
	if s == nil {
		return &snapshot.Snapshot{}
	}
	return s
}

func (o *options) completeNamespaces(cmd *cobra.Command) (names []string) {
	for _, namespace := range o.glance(cmd, snapshot.Namespaces).Of(schema.GroupResource{Resource: snapshot.Namespaces}) {
		names = append(names, namespace.GetName())
	}
	return names
}

func (o *options) completeContexts(*cobra.Command) []string {
	config, _ := o.kube.ToRawKubeConfigLoader().RawConfig() // Without one there is nothing to offer.
	return slices.Sorted(maps.Keys(config.Contexts))
}

func (o *options) completeNodes(cmd *cobra.Command) (names []string) {
	for _, node := range o.glance(cmd, snapshot.Nodes).Nodes {
		names = append(names, node.Name)
	}
	return names
}

// completeDomains offers the labels of regions, zones and racks.
func (o *options) completeDomains(cmd *cobra.Command) []string {
	labels, levels := sets.New[string](), topology.DefaultLevels()
	for _, node := range o.glance(cmd, snapshot.Nodes).Nodes {
		for _, key := range levels[:len(levels)-1] {
			if value := node.Labels[key]; value != "" {
				labels.Insert(key + "=" + value)
			}
		}
	}
	return sets.List(labels)
}
