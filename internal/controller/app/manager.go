package app

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	componentbaseconfig "k8s.io/component-base/config"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/daemon"
	"berth.dev/berth/internal/kube/replica"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/version"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// run runs one replica until ctx ends.
func (o *options) run(ctx context.Context) error {
	klog.FromContext(ctx).Info("Starting Berth's controller", "version", version.Describe(program))
	server, err := daemon.FindCluster(program, o.kubeconfig)
	if err != nil {
		return err
	}
	// A limit on the whole client would make a first placeholder late, and let one namespace hold up the others. Each
	// reconciler paces its own writes instead, by namespace.
	server.QPS = -1
	settings, err := o.settings(ctx, server)
	if err != nil {
		return err
	}
	election, err := replica.NewElection(server, o.lease(settings))
	if err != nil {
		return err
	}
	mgr, err := o.newManager(server, election)
	if err != nil {
		return err
	}
	writer, err := election.LeadersClient(mgr)
	if err != nil {
		return err
	}
	model, err := groups.New(ctx, mgr, settings)
	if err != nil {
		return err
	}
	if err := o.addControllers(ctx, mgr, writer, model); err != nil {
		return err
	}
	if err := o.addServers(mgr, model); err != nil {
		return err
	}
	if err := addProbes(mgr); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// RBAC cannot limit a create to one name.
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=create,namespace=berth-system
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=berth-controller,verbs=get;update,namespace=berth-system

// lease has the timings of the scheduler's, so that one setting suits both to a control plane.
func (o *options) lease(settings *config.Settings) componentbaseconfig.LeaderElectionConfiguration {
	lease := settings.Configuration.LeaderElection
	lease.LeaderElect = o.leaderElect
	lease.ResourceNamespace = o.namespace
	lease.ResourceName = program
	return lease
}

// inPod reports whether the program runs in a pod of the cluster that it controls.
func (o *options) inPod() bool { return o.kubeconfig == "" }

// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=berth-scheduler,verbs=get,namespace=berth-system

// settings reads the scheduler's configuration: from --config, else from the installed ConfigMap, else Berth's defaults.
func (o *options) settings(ctx context.Context, server *rest.Config) (*config.Settings, error) {
	if o.config != "" {
		return config.FromFile(o.config)
	}
	installed, err := config.Installed(ctx, server, o.namespace)
	if apierrors.IsNotFound(err) {
		klog.FromContext(ctx).Info("Going by Berth's defaults, since no configuration is installed", "namespace", o.namespace)
		return config.FromFile("")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the scheduler's configuration: %w", err)
	}
	return installed, nil
}

func (o *options) newManager(server *rest.Config, election *replica.Election) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientscheme.AddToScheme(scheme), berth.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	managed := manager.Options{
		Scheme:                 scheme,
		Cache:                  cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		HealthProbeBindAddress: o.healthAddress,
		Metrics:                daemon.MetricsServer(o.metricsAddress),
	}
	election.Configure(&managed)
	return manager.New(server, managed)
}

// addProbes adds the checks that every replica has. Controllers and servers add their own to the readiness probe.
func addProbes(mgr manager.Manager) error {
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	return replica.AfterSync(mgr, "caches", func(context.Context) {})
}
