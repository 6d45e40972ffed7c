package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cli/explain"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

var sheetFormats = []string{"wide", "json", "yaml"}

type explainOptions struct {
	*options
	output string
}

func newExplain(shared *options) *cobra.Command {
	o := &explainOptions{options: shared}
	cmd := &cobra.Command{
		Use:   "explain POD",
		Short: "Say why a pod is Pending, or what holds it where it is",
		Long: `Say why a pod is Pending, or what holds it where it is: its group, its policy, the
caps, what stands in its way in each failure domain, and the smallest change that
would let it run. The answer comes from Berth's own plugins, run on a copy of the
cluster.

The exit status is 0 whenever there is an answer, and 2 on an error.`,
		Example: `  # Why is it Pending?
  kubectl berth explain orders-2 -n shop

  # The same, from a saved cluster
  kubectl berth explain orders-2 -n shop --from cluster.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one pod, as in: kubectl berth explain orders-2 -n shop")
			}
			return nil
		},
		ValidArgsFunction: o.completePods,
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args[0]) },
	}
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "Output format: wide, json or yaml")
	completeFlag(cmd, "output", fixed(sheetFormats))
	return cmd
}

func (o *explainOptions) run(ctx context.Context, name string) error {
	if o.output != "" {
		if err := oneOf("--output", o.output, sheetFormats); err != nil {
			return err
		}
	}
	settings, err := o.settings()
	if err != nil {
		return err
	}
	namespace, err := o.namespace()
	if err != nil {
		return err
	}
	objects, err := o.snapshot(ctx)
	if err != nil {
		return err
	}
	pod, err := findPod(objects, namespace, name)
	if err != nil {
		return err
	}
	e, err := explain.Pod(ctx, objects, settings.Configuration.Profiles, pod)
	if err != nil {
		return err
	}
	o.warnOfMissing(&snapshot.Snapshot{Missing: e.Missing})
	if o.output != "" && o.output != "wide" {
		return o.printData(o.output, struct {
			metav1.TypeMeta
			*explain.Explanation
		}{reportOfKind("Explanation"), e})
	}
	return o.printExplanation(e)
}

func reportOfKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: output.APIVersion, Kind: kind}
}

// findPod takes NAME or, as kubectl does, pod/NAME.
func findPod(objects *snapshot.Snapshot, namespace, name string) (*v1.Pod, error) {
	if kind, rest, ok := strings.Cut(name, "/"); ok {
		if !slices.Contains([]string{"po", "pod", "pods"}, kind) {
			return nil, fmt.Errorf("%s is not a pod; give a pod's name, and its namespace with -n", name)
		}
		name = rest
	}
	var elsewhere []string
	for _, pod := range objects.Pods {
		if pod.Name == name && pod.Namespace == namespace {
			return pod, nil
		} else if pod.Name == name {
			elsewhere = append(elsewhere, "-n "+pod.Namespace)
		}
	}
	switch {
	case objects.Lacks(snapshot.Pods, namespace):
		return nil, fmt.Errorf("cannot read the pods of namespace %s: %s", namespace, objects.Missing[snapshot.Pods])
	case len(elsewhere) > 0:
		return nil, fmt.Errorf("no pod %s in namespace %s; try %s", name, namespace, text.List(elsewhere, "or"))
	}
	return nil, fmt.Errorf("no pod %s in namespace %s; for one that is not created yet, use kubectl berth plan", name, namespace)
}

// completePods offers the pods of the namespace, and reads no other.
func (o *explainOptions) completePods(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	namespace, err := o.namespace()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	objects := &snapshot.Snapshot{}
	if len(o.from) > 0 {
		objects = o.glance(cmd, snapshot.Pods)
	} else if config, err := o.kube.ToRESTConfig(); err == nil {
		request := snapshot.Request{Resources: []string{snapshot.Pods}, Namespace: namespace, Only: true, PageSize: o.chunkSize}
		if read, err := snapshot.FromCluster(cmd.Context(), config, request); err == nil {
			objects = read
		}
	}
	for _, pod := range objects.Pods {
		if pod.Namespace == namespace {
			names = append(names, pod.Name)
		}
	}
	slices.Sort(names)
	return names, cobra.ShellCompDirectiveNoFileComp
}
