package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/process"
)

// controllerName is that of the controller's Deployment, Service and webhook configurations.
const controllerName = "berth-controller"

// Controller is a running replica of berth-controller.
type Controller struct {
	*process.Process
	// APIURL is where it serves its API, if it does, for a caller that goes round the aggregator.
	APIURL string

	metricsURL string
	readyURL   string
}

// ready returns nil once the replica passes its probe and serves its metrics, which may start later.
func (c *Controller) ready(ctx context.Context, token string) error {
	if _, err := process.Fetch(ctx, http.DefaultClient, c.readyURL); err != nil {
		return err
	}
	_, err := c.MetricsAs(ctx, token)
	return err
}

// MetricsAs returns the metrics in Prometheus's text format.
func (c *Controller) MetricsAs(ctx context.Context, token string) (string, error) {
	return fetchSelfSigned(ctx, c.metricsURL, token)
}

func fetchSelfSigned(ctx context.Context, url, token string) (string, error) {
	selfSigned, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	if err != nil {
		return "", err
	}
	return process.Fetch(ctx, &http.Client{Transport: transport.NewBearerAuthRoundTripper(token, selfSigned)}, url)
}

// ControllerOptions configures one replica. The zero value runs the installed Deployment's arguments, without a lease.
type ControllerOptions struct {
	// LeaderElect makes the replica take the lease, which it must if there are several.
	LeaderElect bool
	// ConfigFile is a KubeSchedulerConfiguration, in place of the installed one.
	ConfigFile string
	// Bare leaves out the Deployment's arguments. The replica then has no probe, and is not waited for.
	Bare bool
	// Flags come after the sandbox's own.
	Flags []string
}

// StartController is like StartBerth, for bin/berth-controller. If the installed chart has the webhooks or the API, the
// API server is pointed at this replica for them.
func (c *Cluster) StartController(ctx context.Context, options ControllerOptions) (*Controller, error) {
	name, kubeconfig, err := c.prepareReplica(ctx, build.Controller)
	if err != nil {
		return nil, err
	}
	var args []string
	var ports serverPorts
	if !options.Bare {
		args, ports, err = c.controllerArgs(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	args = append(args, "--kubeconfig="+kubeconfig, "--leader-elect="+strconv.FormatBool(options.LeaderElect))
	if options.ConfigFile != "" {
		path, err := filepath.Abs(options.ConfigFile)
		if err != nil {
			return nil, err
		}
		args = append(args, "--config="+path)
	}
	args = append(args, options.Flags...)
	if err := c.route(ctx, ports["webhook"], ports["api"]); err != nil {
		return nil, fmt.Errorf("pointing the API server at %s: %w", name, err)
	}

	controller := &Controller{
		APIURL:     loopbackURL("https", ports["api"]),
		metricsURL: loopbackURL("https", ports["metrics"]) + "/metrics",
		readyURL:   loopbackURL("http", ports["health-probe"]) + "/readyz",
	}
	ready := func(ctx context.Context) error {
		if options.Bare {
			return nil
		}
		return controller.ready(ctx, c.credentials.AdminToken)
	}
	controller.Process, err = c.launch(ctx, name, build.Controller, args, ready)
	if err != nil {
		return nil, err
	}
	return controller, nil
}

// serverPorts has the port of each of the controller's servers, by the NAME in its flag --NAME-bind-address.
type serverPorts map[string]string

// controllerArgs returns the installed Deployment's arguments with each server moved to loopback, and their ports.
func (c *Cluster) controllerArgs(ctx context.Context, replica string) ([]string, serverPorts, error) {
	deployment, err := c.Client.AppsV1().Deployments(BerthNamespace).Get(ctx, controllerName, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	pod := deployment.Spec.Template.Spec
	args := pod.Containers[0].Args
	ports := serverPorts{}
	for i, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		server, isAddress := strings.CutSuffix(strings.TrimPrefix(flag, "--"), "-bind-address")
		switch {
		case isAddress:
			port, err := freePort(ctx)
			if err != nil {
				return nil, nil, err
			}
			ports[server] = port
			args[i] = flag + "=" + net.JoinHostPort(loopback, port)
		case flag == "--cert-dir":
			dir := c.path(replica + "-tls")
			if err := c.mountSecret(pod.Volumes[0].Secret.SecretName, dir); err != nil {
				return nil, nil, err
			}
			args[i] = flag + "=" + dir
		}
	}
	return args, ports, nil
}

// route stands in for the cluster's network. An endpoint may not be a loopback address, but an external name may.
func (c *Cluster) route(ctx context.Context, webhookPort, apiPort string) error {
	var errs []error
	patch := func(path, field, value string) {
		errs = append(errs, c.Client.Discovery().RESTClient().Patch(types.JSONPatchType).AbsPath(path).
			Body(fmt.Appendf(nil, `[{"op": "add", "path": %q, "value": %s}]`, field, value)).Do(ctx).Error())
	}
	if webhookPort != "" || apiPort != "" {
		patch("/api/v1/namespaces/"+BerthNamespace+"/services/"+controllerName,
			"/spec", `{"type": "ExternalName", "externalName": "`+loopback+`"}`)
	}
	if webhookPort != "" {
		for _, kind := range []string{"mutating", "validating"} {
			patch("/apis/admissionregistration.k8s.io/v1/"+kind+"webhookconfigurations/"+controllerName,
				"/webhooks/0/clientConfig/service/port", webhookPort)
		}
	}
	if apiPort != "" {
		patch("/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.status.berth.dev", "/spec/service/port", apiPort)
	}
	return errors.Join(errs...)
}
