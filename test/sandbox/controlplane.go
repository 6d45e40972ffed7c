package sandbox

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"berth.dev/berth/test/internal/admin"
	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/controlplane"
	"berth.dev/berth/test/internal/process"
)

// controllers are those that workloads and volumes need. The node lifecycle controller is not among them, because
// simulated nodes send no heartbeats.
var controllers = []string{
	"clusterrole-aggregation-controller",
	"deployment-controller",
	"disruption-controller",
	"ephemeral-volume-controller",
	"garbage-collector-controller",
	"job-controller",
	"namespace-controller",
	"persistentvolume-binder-controller",
	"persistentvolume-protection-controller",
	"persistentvolumeclaim-protection-controller",
	"pod-garbage-collector-controller",
	"replicaset-controller",
	"serviceaccount-controller",
	"statefulset-controller",
}

var highRateLimitFlags = []string{"--kube-api-qps=1000", "--kube-api-burst=2000"}

// startEtcd returns the URL that clients use.
func (c *Cluster) startEtcd(ctx context.Context) (string, error) {
	clientPort, err := freePort(ctx)
	if err != nil {
		return "", err
	}
	peerPort, err := freePort(ctx)
	if err != nil {
		return "", err
	}
	clientURL := loopbackURL("http", clientPort)
	peerURL := loopbackURL("http", peerPort)
	args := controlplane.EtcdFlags(c.Dir, clientURL, peerURL)
	_, err = c.launch(ctx, "etcd", build.Etcd, args, process.Probe(http.DefaultClient, clientURL+"/readyz"))
	return clientURL, err
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	etcdURL, err := c.startEtcd(ctx)
	if err != nil {
		return err
	}
	port, err := freePort(ctx)
	if err != nil {
		return err
	}
	if err := c.connect(loopbackURL("https", port)); err != nil {
		return err
	}
	args := slices.Concat(c.servingFlags(port), controlplane.APIServerFlags(c.Dir, etcdURL), []string{
		"--advertise-address=" + loopback,
		"--endpoint-reconciler-type=none", // An endpoint may not be a loopback address.
		// It taints each new node not-ready, and only the node lifecycle controller would undo that.
		"--disable-admission-plugins=TaintNodesByCondition",
	}, c.options.APIServerFlags)
	c.APIServer, err = c.launch(ctx, "kube-apiserver", build.APIServer, args, c.APIServerReady)
	return err
}

// connect makes the cluster's credentials and the administrator's clients.
func (c *Cluster) connect(server string) (err error) {
	c.credentials, err = controlplane.WriteCredentials(c.Dir)
	if err != nil {
		return err
	}
	kubeconfig := c.path("admin.kubeconfig")
	if err := c.credentials.WriteKubeconfig(kubeconfig, server, c.credentials.AdminToken); err != nil {
		return err
	}
	c.Admin, err = admin.New(c.root, kubeconfig, admin.Isolated(c.Dir))
	return err
}

// writeKubeconfig writes a kubeconfig for this cluster and returns its path.
func (c *Cluster) writeKubeconfig(user, token string) (string, error) {
	path := c.path(user + ".kubeconfig")
	return path, c.credentials.WriteKubeconfig(path, c.Config.Host, token)
}

// servingFlags make a Kubernetes component listen on loopback with the cluster's certificate.
func (c *Cluster) servingFlags(port string) []string {
	return append(controlplane.ServingFlags(c.Dir), "--bind-address="+loopback, "--secure-port="+port)
}

func (c *Cluster) startControllerManager(ctx context.Context) error {
	args := slices.Concat(highRateLimitFlags, []string{
		"--kubeconfig=" + c.Kubeconfig,
		"--controllers=" + strings.Join(controllers, ","),
		"--leader-elect=false",
		"--secure-port=0",
		// The binder leaves a write that conflicted to its next full pass.
		"--pvclaimbinder-sync-period=2s",
		"--flex-volume-plugin-dir=" + c.path("flexvolume"),
	}, c.options.ControllerManagerFlags)
	_, err := c.launch(ctx, "kube-controller-manager", build.ControllerManager, args, c.ControllersReady)
	return err
}
