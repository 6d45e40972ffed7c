package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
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
	clientURL, peerURL := loopbackURL("http", clientPort), loopbackURL("http", peerPort)
	_, err = c.launch(ctx, "etcd", etcdProgram, []string{
		"--data-dir=" + c.path("etcd"),
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--unsafe-no-fsync",
		"--log-level=warn",
	}, probe(http.DefaultClient, clientURL+"/readyz"))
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
	args := slices.Concat(c.servingFlags(port), []string{
		"--etcd-servers=" + etcdURL,
		"--advertise-address=" + loopback,
		"--endpoint-reconciler-type=none", // An endpoint may not be a loopback address.
		"--service-cluster-ip-range=10.96.0.0/16",
		"--authorization-mode=RBAC",
		"--token-auth-file=" + c.path(tokenFile),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path(signingKeyFile),
		"--service-account-signing-key-file=" + c.path(signingKeyFile),
		"--client-ca-file=" + c.path(certFile),
		"--proxy-client-cert-file=" + c.path(proxyCertFile),
		"--proxy-client-key-file=" + c.path(proxyKeyFile),
		"--requestheader-client-ca-file=" + c.path(proxyCertFile),
		"--requestheader-allowed-names=" + proxyName,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		// It taints each new node not-ready, and only the node lifecycle controller would undo that.
		"--disable-admission-plugins=TaintNodesByCondition",
	}, c.options.APIServerFlags)
	c.APIServer, err = c.launch(ctx, "kube-apiserver", apiServerProgram, args, probe(c.http, c.Config.Host+"/readyz"))
	return err
}

// connect makes the cluster's credentials and the administrator's clients.
func (c *Cluster) connect(server string) (err error) {
	if c.credentials, err = writeCredentials(c.Dir); err != nil {
		return err
	}
	c.Config = &rest.Config{
		Host:            server,
		BearerToken:     c.credentials.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.credentials.cert},
		QPS:             -1,
	}
	if c.http, err = rest.HTTPClientFor(c.Config); err != nil {
		return err
	}
	if c.Client, err = kubernetes.NewForConfigAndClient(c.Config, c.http); err != nil {
		return err
	}
	c.Kubeconfig, err = c.writeKubeconfig("admin", c.credentials.adminToken)
	return err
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
	_, err := c.launch(ctx, "kube-controller-manager", controllerManagerProgram, args, func(ctx context.Context) error {
		_, err := c.Client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
	return err
}

// probe returns a check that a URL answers 200.
func probe(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := fetch(ctx, client, url)
		return err
	}
}

func fetch(ctx context.Context, client *http.Client, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
