package app

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	componentbaseconfig "k8s.io/component-base/config"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/operator/postgres"
	"berth.dev/berth/internal/operator/scaffold"
	"berth.dev/berth/internal/version"
)

// options are the flags. An empty address turns its server off.
type options struct {
	scaffold.Settings
	postgres   postgres.Settings
	kubeconfig string
	lease      componentbaseconfig.LeaderElectionConfiguration

	metricsAddress string
	healthAddress  string
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "A kubeconfig `file`. Without one, the pod's ServiceAccount is used.")
	flags.StringVar(&o.Namespace, "namespace", "berth-system",
		"Berth's own namespace. It has the lease, and a scaffold's network policies admit it.")
	flags.StringVar(&o.CatalogNamespace, "catalog-namespace", "",
		"The namespace of the ConfigMap "+scaffold.CatalogName+". The default is Berth's own.")

	flags.StringVar(&o.postgres.Image, "postgres-image", "localhost/berth-postgres:"+version.Version,
		"The `image` of a PostgresCluster that names none.")
	flags.StringVar(&o.postgres.SupervisorImage, "supervisor-image", "localhost/berth:"+version.Version,
		"Berth's own `image`, from which the pods of a PostgresCluster get berth-postgres.")
	flags.StringVar(&o.postgres.PriorityClass, "postgres-priority-class", "", "The PriorityClass of those pods, by its `name`.")
	flags.BoolVar(&o.postgres.MovesEnabled, "moves-enabled", false,
		"Whether berth-controller carries out moves. Otherwise a PostgresCluster says that a lost disk is not replaced.")

	flags.BoolVar(&o.lease.LeaderElect, "leader-elect", true, "Reconcile only while holding the lease "+operator.Program+".")
	flags.DurationVar(&o.lease.LeaseDuration.Duration, "leader-elect-lease-duration", 15*time.Second,
		"About how long after the leader's death a standby takes over.")
	flags.DurationVar(&o.lease.RenewDeadline.Duration, "leader-elect-renew-deadline", 10*time.Second,
		"A leader exits if it cannot renew its lease for this long and two minutes more.")
	flags.DurationVar(&o.lease.RetryPeriod.Duration, "leader-elect-retry-period", 2*time.Second,
		"How often a replica tries to take or renew the lease.")

	flags.StringVar(&o.metricsAddress, "metrics-bind-address", "", "Serve /metrics over HTTPS, to authorised callers, at this `host:port`.")
	flags.StringVar(&o.healthAddress, "health-probe-bind-address", "", "Serve /healthz and /readyz at this `host:port`.")
}

// complete checks the flags, and fills in what follows from them.
func (o *options) complete() error {
	o.CatalogNamespace = cmp.Or(o.CatalogNamespace, o.Namespace)
	o.lease.ResourceNamespace = o.Namespace
	o.lease.ResourceName = operator.Program

	const remedy = "give the name of a namespace, in lower-case letters, digits and dashes"
	if len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		return fmt.Errorf("--namespace is %q; %s", o.Namespace, remedy)
	}
	if len(validation.IsDNS1123Label(o.CatalogNamespace)) > 0 {
		return fmt.Errorf("--catalog-namespace is %q; %s", o.CatalogNamespace, remedy)
	}
	return nil
}
