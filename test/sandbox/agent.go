package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/process"
	"berth.dev/berth/test/sandbox/kubelet"
)

// agentName is that of the agent's DaemonSet and ServiceAccount.
const agentName = "berth-agent"

// Agent is a running berth-agent, with the pod that it stands for. The sandbox has no controller of DaemonSets.
type Agent struct {
	*process.Process
	Pod *corev1.Pod
	// Token is the pod's, and so names its node.
	Token string

	metricsURL string
}

// MetricsAs returns the metrics in Prometheus's text format.
func (a *Agent) MetricsAs(ctx context.Context, token string) (string, error) {
	return fetchSelfSigned(ctx, a.metricsURL, token)
}

// StartAgent runs bin/berth-agent for a node, with the installed DaemonSet's arguments and then flags. root stands for the
// node's files. The pod is made ready once the agent is. Call EnableAgent first.
func (c *Cluster) StartAgent(ctx context.Context, node, root string, flags ...string) (*Agent, error) {
	if err := build.Update(ctx, c.root, c.options.Progress, build.Agent); err != nil {
		return nil, err
	}
	agent, err := c.addAgentPod(ctx, node)
	if err != nil {
		return nil, fmt.Errorf("adding the agent's pod on %s: %w", node, err)
	}
	kubeconfig, err := c.writeKubeconfig(agent.Pod.Name, agent.Token)
	if err != nil {
		return nil, err
	}
	healthPort, err := freePort(ctx)
	if err != nil {
		return nil, err
	}
	metricsPort, err := freePort(ctx)
	if err != nil {
		return nil, err
	}
	agent.metricsURL = loopbackURL("https", metricsPort) + "/metrics"

	args := slices.Concat(withoutServers(agent.Pod.Spec.Containers[0].Args), []string{
		"--node=" + node,
		"--host-root=" + root,
		"--kubeconfig=" + kubeconfig,
		"--health-probe-bind-address=" + net.JoinHostPort(loopback, healthPort),
		"--metrics-bind-address=" + net.JoinHostPort(loopback, metricsPort),
	}, flags)
	ready := process.Probe(http.DefaultClient, loopbackURL("http", healthPort)+"/readyz")
	agent.Process, err = c.launch(ctx, agent.Pod.Name, build.Agent, args, ready)
	if err != nil {
		return nil, err
	}
	return agent, c.holdAgentPod(ctx, agent, "")
}

// KillAgent ends an agent's process, and has its pod become unready, as a kubelet would.
func (c *Cluster) KillAgent(ctx context.Context, agent *Agent) error {
	agent.Kill()
	return c.holdAgentPod(ctx, agent, kubelet.HoldUnready)
}

func (c *Cluster) addAgentPod(ctx context.Context, node string) (*Agent, error) {
	set, err := c.Client.AppsV1().DaemonSets(BerthNamespace).Get(ctx, agentName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.GenerateName = agentName + "-"
	pod.Annotations = map[string]string{kubelet.HoldAnnotation: kubelet.HoldUnready}
	pod.Spec.NodeName = node
	pod.Spec.NodeSelector = nil
	pod, err = c.Client.CoreV1().Pods(BerthNamespace).Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	request, err = c.Client.CoreV1().ServiceAccounts(BerthNamespace).CreateToken(ctx, agentName, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return &Agent{Pod: pod, Token: request.Status.Token}, nil
}

func (c *Cluster) holdAgentPod(ctx context.Context, agent *Agent, hold string) error {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, kubelet.HoldAnnotation, hold)
	_, err := c.Client.CoreV1().Pods(BerthNamespace).Patch(ctx, agent.Pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
