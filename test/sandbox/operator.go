package sandbox

import (
	"context"
	"net"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/process"
)

// OperatorName is that of the operator's Deployment and ServiceAccount.
const OperatorName = "berth-operator"

// Operator is a running replica of berth-operator.
type Operator struct {
	*process.Process
	metricsURL string
}

// MetricsAs returns the metrics in Prometheus's text format.
func (o *Operator) MetricsAs(ctx context.Context, token string) (string, error) {
	return fetchSelfSigned(ctx, o.metricsURL, token)
}

// StartOperator runs bin/berth-operator as its ServiceAccount, with the installed Deployment's arguments and then flags. Call
// EnableOperator first.
func (c *Cluster) StartOperator(ctx context.Context, flags ...string) (*Operator, error) {
	name, kubeconfig, err := c.prepareReplica(ctx, build.Operator)
	if err != nil {
		return nil, err
	}
	deployment, err := c.Client.AppsV1().Deployments(BerthNamespace).Get(ctx, OperatorName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	metricsPort, err := freePort(ctx)
	if err != nil {
		return nil, err
	}
	args := slices.Concat(withoutServers(deployment.Spec.Template.Spec.Containers[0].Args), []string{
		"--kubeconfig=" + kubeconfig,
		"--metrics-bind-address=" + net.JoinHostPort(loopback, metricsPort),
	}, flags)

	operator := &Operator{metricsURL: loopbackURL("https", metricsPort) + "/metrics"}
	ready := func(ctx context.Context) error {
		_, err := operator.MetricsAs(ctx, c.credentials.AdminToken)
		return err
	}
	operator.Process, err = c.launch(ctx, name, build.Operator, args, ready)
	return operator, err
}

// StartBareOperator runs bin/berth-operator with a kubeconfig and no election. It needs no chart, and is not waited for.
func (c *Cluster) StartBareOperator(ctx context.Context, kubeconfig string) (*Operator, error) {
	if err := build.Update(ctx, c.root, c.options.Progress, build.Operator); err != nil {
		return nil, err
	}
	args := []string{"--kubeconfig=" + kubeconfig, "--leader-elect=false"}
	started, err := c.launch(ctx, OperatorName, build.Operator, args, func(context.Context) error { return nil })
	return &Operator{Process: started}, err
}

// withoutServers returns a container's arguments but those that would listen on all interfaces.
func withoutServers(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.Contains(arg, "-bind-address=") })
}
