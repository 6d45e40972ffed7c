package sandbox

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/internal/process"
)

const (
	tokenLifetime   = 365 * 24 * time.Hour
	openMetricsFlag = "--authorization-always-allow-paths=/healthz,/livez,/readyz,/metrics,/debug/pprof/*"
)

// Scheduler is a running scheduler, Berth or the stock one.
type Scheduler struct {
	*process.Process
	// URL is where it serves /readyz and /metrics.
	URL string

	http *http.Client
}

// Metrics returns the scheduler's metrics in Prometheus's text format.
func (s *Scheduler) Metrics(ctx context.Context) (string, error) {
	return process.Fetch(ctx, s.http, s.URL+"/metrics")
}

// MetricsAs is like Metrics, but presents a token.
func (s *Scheduler) MetricsAs(ctx context.Context, token string) (string, error) {
	return process.Fetch(ctx, &http.Client{Transport: transport.NewBearerAuthRoundTripper(token, s.http.Transport)}, s.URL+"/metrics")
}

// BerthOptions configures one replica of berth-scheduler. The zero value runs the chart's configuration, without a lease.
type BerthOptions struct {
	// LeaderElect makes the replica take the lease, which it must if there are several. It overrides Config.
	LeaderElect bool
	// Config is a KubeSchedulerConfiguration in YAML, in place of the installed one. The sandbox fills in
	// clientConnection.kubeconfig.
	Config string
	// NoConfig runs the replica without --config, on the program's own defaults.
	NoConfig bool
	// GuardMetrics makes /metrics ask for an authorised token, as it does in a cluster. See MetricsAs.
	GuardMetrics bool
	// Flags come after the sandbox's own.
	Flags []string
}

// StartBerth builds bin/berth-scheduler if it is out of date, starts one more replica as Berth's ServiceAccount, and
// waits until it is ready. If it exits instead, the error ends with its log.
func (c *Cluster) StartBerth(ctx context.Context, options BerthOptions) (*Scheduler, error) {
	name, kubeconfig, err := c.prepareReplica(ctx, build.Scheduler)
	if err != nil {
		return nil, err
	}
	configFlag, err := c.configureBerth(ctx, name, kubeconfig, options)
	if err != nil {
		return nil, err
	}
	args := []string{configFlag, "--leader-elect=" + strconv.FormatBool(options.LeaderElect)}
	if options.GuardMetrics {
		args = append(args,
			"--authentication-kubeconfig="+kubeconfig,
			"--authorization-kubeconfig="+kubeconfig,
			"--authentication-skip-lookup=true",
		)
	} else {
		args = append(args, openMetricsFlag)
	}
	return c.startScheduler(ctx, name, build.Scheduler, append(args, options.Flags...))
}

// configureBerth writes a replica's configuration file, if it is to have one, and returns the flag that leads it to the cluster.
func (c *Cluster) configureBerth(ctx context.Context, name, kubeconfig string, options BerthOptions) (string, error) {
	if options.NoConfig {
		return "--kubeconfig=" + kubeconfig, nil
	}
	config := options.Config
	if config == "" {
		installed, err := c.installedConfig(ctx)
		if err != nil {
			return "", err
		}
		config = installed
	}
	path := c.path(name + ".yaml")
	if err := writeSchedulerConfig(path, config, kubeconfig); err != nil {
		return "", fmt.Errorf("writing the configuration of %s: %w", name, err)
	}
	return "--config=" + path, nil
}

// prepareReplica builds one of Berth's programs, and names one more replica. Its kubeconfig is for the ServiceAccount that
// has the program's name.
func (c *Cluster) prepareReplica(ctx context.Context, prog build.Program) (name, kubeconfig string, err error) {
	if err := build.Update(ctx, c.root, c.options.Progress, prog); err != nil {
		return "", "", err
	}
	account := filepath.Base(prog.Binary)
	c.progress("Starting " + account)
	c.mu.Lock()
	c.started[account]++
	name = account + "-" + strconv.Itoa(c.started[account])
	c.mu.Unlock()

	token, err := c.ServiceAccountToken(ctx, BerthNamespace, account)
	if err != nil {
		return "", "", err
	}
	kubeconfig, err = c.writeKubeconfig(name, token)
	return name, kubeconfig, err
}

func (c *Cluster) startStockScheduler(ctx context.Context) error {
	const name = "kube-scheduler"
	kubeconfig, err := c.writeKubeconfig(name, c.credentials.SchedulerToken)
	if err != nil {
		return err
	}
	args := slices.Concat(highRateLimitFlags, []string{"--kubeconfig=" + kubeconfig, "--leader-elect=false", openMetricsFlag},
		c.options.StockSchedulerFlags)
	c.StockScheduler, err = c.startScheduler(ctx, name, build.StockScheduler, args)
	return err
}

func (c *Cluster) startScheduler(ctx context.Context, name string, prog build.Program, args []string) (*Scheduler, error) {
	port, err := freePort(ctx)
	if err != nil {
		return nil, err
	}
	s := &Scheduler{URL: loopbackURL("https", port)}
	s.http, err = rest.HTTPClientFor(rest.AnonymousClientConfig(c.Config))
	if err != nil {
		return nil, err
	}
	s.Process, err = c.launch(ctx, name, prog, slices.Concat(c.servingFlags(port), args), process.Probe(s.http, s.URL+"/readyz"))
	if err != nil {
		return nil, err
	}
	return s, nil
}

// ServiceAccountToken returns a token that outlasts the cluster.
func (c *Cluster) ServiceAccountToken(ctx context.Context, namespace, name string) (string, error) {
	request, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("getting a token for %s/%s: %w", namespace, name, err)
	}
	return request.Status.Token, nil
}

// writeSchedulerConfig edits the configuration untyped, so that a test's deliberate mistakes reach the scheduler.
func writeSchedulerConfig(path, config, kubeconfig string) error {
	fields := map[string]any{}
	if err := yaml.Unmarshal([]byte(config), &fields); err != nil {
		return err
	}
	if err := unstructured.SetNestedField(fields, kubeconfig, "clientConnection", "kubeconfig"); err != nil {
		return err
	}
	data, err := yaml.Marshal(fields)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
