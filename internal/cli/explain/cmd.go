package explain

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cli/command"
	"berth.dev/berth/internal/cli/completion"
	"berth.dev/berth/internal/cli/input"
	"berth.dev/berth/internal/cli/output"
	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// runner is the explain command.
type runner struct {
	env *command.Env

	output command.OutputFlag

	// Complete sets these. pod is the argument as it was typed.
	namespace string
	pod       string
}

// NewCommand returns kubectl berth explain.
func NewCommand(env *command.Env) *cobra.Command {
	r := &runner{env: env}
	cmd := &cobra.Command{
		Use:   "explain POD",
		Short: "Say why a pod is Pending, or what holds it where it is",
		Long: `Say why a pod is Pending, or what holds it where it is: its group, its policy, the
caps, what stands in its way in each failure domain, and the smallest change that
would let it run. The answer comes from Berth's own plugins, run on a copy of the
cluster. You can also name a member that has only a bootstrap Job or claims.

The exit status is 0 whenever there is an answer, and 2 on an error.`,
		Example: `  # Why is it Pending?
  kubectl berth explain orders-2 -n shop

  # The same, from a saved cluster
  kubectl berth explain orders-2 -n shop --from cluster.yaml`,
		Args:              onePodArgument,
		ValidArgsFunction: completion.OneArgument(completion.Pods(env.Input)),
		RunE:              command.RunE(r),
	}
	r.output.AddTo(cmd, output.Wide, output.JSON, output.YAML)
	return cmd
}

func onePodArgument(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one pod, as in: kubectl berth explain orders-2 -n shop")
	}
	return nil
}

// Validate checks --output.
func (r *runner) Validate() error {
	return r.output.Validate()
}

// Complete reads --config, and works out which pod is meant.
func (r *runner) Complete(args []string) error {
	if err := r.env.Input.LoadConfig(); err != nil {
		return err
	}
	namespace, err := r.env.Input.Namespace()
	if err != nil {
		return err
	}
	r.namespace = namespace
	r.pod = args[0]
	return nil
}

// Run explains the pod. It reads every namespace, since the pods of all of them take room on the nodes.
func (r *runner) Run(ctx context.Context) error {
	cluster, settings, err := r.env.Input.Read(ctx, input.Scope{})
	if err != nil {
		return err
	}
	name, err := parsePodArgument(r.pod)
	if err != nil {
		return err
	}
	explanation, err := Named(ctx, cluster, settings.Configuration.Profiles, r.namespace, name)
	if err != nil {
		return err
	}
	output.WarnOfMissing(r.env.ErrOut, explanation.Missing)
	return r.print(explanation)
}

// document is an explanation as -o json and -o yaml print it.
type document struct {
	metav1.TypeMeta
	*Explanation
}

func (r *runner) print(explanation *Explanation) error {
	format := r.output.Format
	if format.IsData() {
		return output.PrintData(r.env.Out, format, document{TypeMeta: output.TypeMeta("Explanation"), Explanation: explanation})
	}
	sheet := printer{painter: r.env.Painter(), wide: format == output.Wide}
	_, err := io.WriteString(r.env.Out, sheet.render(explanation))
	return err
}

// parsePodArgument takes NAME or, as kubectl does, pod/NAME.
func parsePodArgument(argument string) (string, error) {
	kind, name, hasKind := strings.Cut(argument, "/")
	if !hasKind {
		return argument, nil
	}
	if !slices.Contains([]string{"po", "pod", "pods"}, kind) {
		return "", fmt.Errorf("%s is not a pod; give a pod's name, and its namespace with -n", argument)
	}
	return name, nil
}

// findPod returns a pod of the snapshot. If there is none, the error gives the likeliest reason.
func findPod(cluster *snapshot.Snapshot, namespace, name string) (*v1.Pod, error) {
	var elsewhere []string
	for _, pod := range cluster.Pods {
		if pod.Name != name {
			continue
		}
		if pod.Namespace == namespace {
			return pod, nil
		}
		elsewhere = append(elsewhere, "-n "+pod.Namespace)
	}
	switch {
	case cluster.Lacks(snapshot.Pods, namespace):
		return nil, fmt.Errorf("cannot read the pods of namespace %s: %s", namespace, cluster.Missing[snapshot.Pods])
	case len(elsewhere) > 0:
		return nil, fmt.Errorf("no pod %s in namespace %s; try %s", name, namespace, text.List(elsewhere, "or"))
	default:
		return nil, fmt.Errorf("no pod %s in namespace %s; for one that is not created yet, use kubectl berth plan", name, namespace)
	}
}
