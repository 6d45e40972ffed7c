package app

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"berth.dev/berth/internal/daemon"
	"berth.dev/berth/internal/kube/replica"
	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/version"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// RBAC cannot limit a create to one name.
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=create,namespace=berth-system
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=berth-operator,verbs=get;update,namespace=berth-system

// run runs one replica until ctx ends.
func (o *options) run(ctx context.Context) error {
	klog.FromContext(ctx).Info("Starting Berth's operator", "version", version.Describe(operator.Program))
	server, err := daemon.FindCluster(operator.Program, o.kubeconfig)
	if err != nil {
		return err
	}
	// A limit on the whole client would let one namespace make the renewals of the others late. Each controller has few
	// workers, and each of those makes one call at a time.
	server.QPS = -1
	election, err := replica.NewElection(server, o.lease)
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
	shared := operator.Dependencies{
		Client:   client.WithFieldOwner(writer, operator.Program),
		Reader:   mgr.GetAPIReader(),
		Clock:    clock.RealClock{},
		Recorder: mgr.GetEventRecorder(operator.Program),
		Metrics:  metrics.Registry,
	}
	err = errors.Join(
		o.addControllers(mgr, shared),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// To check who asks for the metrics.
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

func (o *options) newManager(server *rest.Config, election *replica.Election) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientscheme.AddToScheme(scheme), berth.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	managed := manager.Options{
		Scheme:                 scheme,
		Cache:                  o.cacheOptions(),
		HealthProbeBindAddress: o.healthAddress,
		Metrics:                daemon.MetricsServer(o.metricsAddress),
	}
	election.Configure(&managed)
	return manager.New(server, managed)
}
