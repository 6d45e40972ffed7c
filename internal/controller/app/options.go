package app

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/controller/mover"
	"berth.dev/berth/internal/controller/noderequest"
	"berth.dev/berth/internal/pki"
	"berth.dev/berth/internal/source/config"
)

const (
	shortestCertificate = 10 * time.Second
	longestCertificate  = pki.AuthorityLifetime / 2
	shortestRequest     = 10 * time.Second
	longestRequest      = 24 * time.Hour
)

// options are the flags. An empty address turns its server off.
type options struct {
	kubeconfig       string
	namespace        string
	config           string
	placeholderImage string
	leaderElect      bool

	autoscaler   autoscaler.Mode
	nodeRequests noderequest.Limits

	moves      bool
	moveLimits mover.Limits

	metricsAddress string
	healthAddress  string
	webhookAddress string
	apiAddress     string

	certDir             string
	issueCertificates   bool
	certificateLifetime time.Duration
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "A kubeconfig `file`. Without one, the pod's ServiceAccount is used.")
	flags.StringVar(&o.namespace, "namespace", config.LeaseNamespace, "Berth's own namespace, for the placeholders and the lease.")
	flags.StringVar(&o.config, "config", "",
		"The scheduler's configuration `file`. The default is the ConfigMap berth-scheduler, and without that Berth's defaults.")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Reconcile only while holding the lease "+program+".")
	flags.StringVar(&o.placeholderImage, "placeholder-image", "berth.invalid/seat",
		"The image that placeholders and stand-ins name. It is never pulled.")
	o.autoscaler = autoscaler.Auto
	flags.Var(&o.autoscaler, "autoscaler",
		"The autoscaler to ask for nodes, and to keep from members' data: Karpenter, ClusterAutoscaler, None, or Auto to find out.")
	limits := noderequest.DefaultLimits()
	flags.DurationVar(&o.nodeRequests.Timeout, "node-request-timeout", limits.Timeout,
		"How long to ask for a member's node. Two more attempts follow, each after a pause.")
	flags.IntVar(&o.nodeRequests.InAll, "max-node-requests", limits.InAll, "The most nodes that are asked for at one time.")
	flags.IntVar(&o.nodeRequests.PerNamespace, "max-node-requests-per-namespace", limits.PerNamespace,
		"The most nodes that are asked for at one time for the members of one namespace.")
	flags.BoolVar(&o.moves, "moves", false, "Carry out MemberMoves, which delete members' claims where a policy allows that.")
	flags.IntVar(&o.moveLimits.InAll, "max-moves", mover.DefaultLimits().InAll, "The most moves that run at one time.")
	flags.IntVar(&o.moveLimits.PerNamespace, "max-moves-per-namespace", mover.DefaultLimits().PerNamespace,
		"The most moves that run at one time in one namespace.")

	flags.StringVar(&o.metricsAddress, "metrics-bind-address", "", "Serve /metrics over HTTPS, to authorised callers, at this `host:port`.")
	flags.StringVar(&o.healthAddress, "health-probe-bind-address", "", "Serve /healthz and /readyz at this `host:port`.")
	flags.StringVar(&o.webhookAddress, "webhook-bind-address", "", "Serve the admission webhooks at this `host:port`.")
	flags.StringVar(&o.apiAddress, "api-bind-address", "", "Serve replicagroups.status.berth.dev at this `host:port`.")
	flags.StringVar(&o.certDir, "cert-dir", "", "The `directory` with tls.crt and tls.key for the webhooks and the API.")
	flags.BoolVar(&o.issueCertificates, "issue-certificates", false,
		"Keep a certificate in the Secret "+secretName+", which must be mounted at --cert-dir, and give its CA to the API server.")
	flags.DurationVar(&o.certificateLifetime, "certificate-lifetime", 90*24*time.Hour,
		"How long an issued certificate lasts. It is renewed halfway.")
}

// serves reports whether any server needs the certificate.
func (o *options) serves() bool { return o.webhookAddress != "" || o.apiAddress != "" }

func (o *options) validate() error {
	switch {
	case o.serves() && o.certDir == "":
		return errors.New("the webhooks and the API need a certificate; set --cert-dir")
	case o.issueCertificates && !o.serves():
		return errors.New("--issue-certificates has no use without --webhook-bind-address or --api-bind-address")
	case o.certificateLifetime < shortestCertificate || o.certificateLifetime > longestCertificate:
		return fmt.Errorf("--certificate-lifetime is %s; use %s to %s", o.certificateLifetime, shortestCertificate, longestCertificate)
	case o.nodeRequests.Timeout < shortestRequest || o.nodeRequests.Timeout > longestRequest:
		return fmt.Errorf("--node-request-timeout is %s; use %s to %s", o.nodeRequests.Timeout, shortestRequest, longestRequest)
	case o.nodeRequests.InAll < 1 || o.nodeRequests.PerNamespace < 1:
		return errors.New("--max-node-requests and --max-node-requests-per-namespace must be at least 1; to ask for none, set --autoscaler=None")
	case o.moveLimits.InAll < 1 || o.moveLimits.PerNamespace < 1:
		return errors.New("--max-moves and --max-moves-per-namespace must be at least 1; to make none, leave out --moves")
	}
	return nil
}
