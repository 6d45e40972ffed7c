// Package app is the berth-controller command: a controller-runtime manager with Berth's reconcilers, its webhooks
// and its aggregated API.
package app

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apiserver/pkg/server"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/version"
)

// program also names the lease, and the chart's Deployment, Service and webhook configurations.
const program = "berth-controller"

const shortestCertificate = 10 * time.Second

type options struct {
	kubeconfig, namespace, config, placeholderImage string
	leaderElect                                     bool

	metricsAddress, healthAddress, webhookAddress, apiAddress string

	certDir             string
	issueCertificates   bool
	certificateLifetime time.Duration
}

// NewCommand returns the command.
func NewCommand() *cobra.Command {
	o, logging := &options{}, logsapi.NewLoggingConfiguration()
	cmd := &cobra.Command{
		Use: program,
		Long: `berth-controller keeps a restarting member's room from the default scheduler,
writes the status of PlacementPolicies, and keeps their disruption budgets. Flags
turn on its admission webhooks and its API. It is optional: while it is down,
scheduling and pod creation go on.`,
		Version: version.Describe(program),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := errors.Join(logsapi.ValidateAndApply(logging, nil), o.validate()); err != nil {
				return err
			}
			log.SetLogger(klog.Background())
			return o.run(server.SetupSignalContext())
		},
	}
	cmd.SetVersionTemplate("{{.Version}}\n")

	flags := cmd.Flags()
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "A kubeconfig `file`. Without one, the pod's ServiceAccount is used.")
	flags.StringVar(&o.namespace, "namespace", config.LeaseNamespace, "Berth's own namespace, for the placeholders and the lease.")
	flags.StringVar(&o.config, "config", "",
		"The scheduler's configuration `file`. The default is the ConfigMap berth-scheduler, and without that Berth's defaults.")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Reconcile only while holding the lease "+program+".")
	flags.StringVar(&o.placeholderImage, "placeholder-image", "berth.invalid/seat", "The image that placeholders name. It is never pulled.")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", "", "Serve /metrics over HTTPS, to authorised callers, at this `host:port`.")
	flags.StringVar(&o.healthAddress, "health-probe-bind-address", "", "Serve /healthz and /readyz at this `host:port`.")
	flags.StringVar(&o.webhookAddress, "webhook-bind-address", "", "Serve the admission webhooks at this `host:port`.")
	flags.StringVar(&o.apiAddress, "api-bind-address", "", "Serve replicagroups.status.berth.dev at this `host:port`.")
	flags.StringVar(&o.certDir, "cert-dir", "", "The `directory` with tls.crt and tls.key for the webhooks and the API.")
	flags.BoolVar(&o.issueCertificates, "issue-certificates", false,
		"Keep a certificate in the Secret "+secretName+", which must be mounted at --cert-dir, and give its CA to the API server.")
	flags.DurationVar(&o.certificateLifetime, "certificate-lifetime", 90*24*time.Hour,
		"How long an issued certificate lasts. It is renewed halfway.")
	logsapi.AddFlags(logging, flags)
	return cmd
}

func (o *options) serves() bool { return o.webhookAddress != "" || o.apiAddress != "" }

func (o *options) validate() error {
	switch {
	case o.serves() && o.certDir == "":
		return errors.New("the webhooks and the API need a certificate; set --cert-dir")
	case o.issueCertificates && !o.serves():
		return errors.New("--issue-certificates has no use without --webhook-bind-address or --api-bind-address")
	case o.certificateLifetime < shortestCertificate || o.certificateLifetime > authorityLifetime/2:
		return fmt.Errorf("--certificate-lifetime is %s; use %s to %s", o.certificateLifetime, shortestCertificate, authorityLifetime/2)
	}
	return nil
}
