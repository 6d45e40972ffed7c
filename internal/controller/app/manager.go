package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/controller/placeholder"
	"berth.dev/berth/internal/controller/policystatus"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/internal/version"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// everyReplica runs on a standby too, once the caches have synced.
type everyReplica func(context.Context) error

func (f everyReplica) Start(ctx context.Context) error { return f(ctx) }
func (everyReplica) NeedLeaderElection() bool          { return false }

func (o *options) run(ctx context.Context) error {
	klog.FromContext(ctx).Info("Starting Berth's controller", "version", version.Describe(program))
	config, err := o.restConfig()
	if err != nil {
		return err
	}
	s, err := o.settings(ctx, config)
	if err != nil {
		return err
	}
	mgr, err := o.newManager(config)
	if err != nil {
		return err
	}
	model, err := groups.New(ctx, mgr, s)
	if err != nil {
		return err
	}
	owners, err := o.owners(ctx, mgr.GetAPIReader())
	if err != nil {
		return err
	}
	keeper, err := placeholder.Add(ctx, mgr, model, placeholder.Options{Namespace: o.namespace, Image: o.placeholderImage, Owners: owners})
	if err != nil {
		return err
	}
	// Asked for now, it is among the caches that readiness waits for.
	_, err = mgr.GetCache().GetInformer(ctx, &policyv1.PodDisruptionBudget{})
	var synced atomic.Bool
	err = errors.Join(err, policystatus.Add(mgr, model), o.addServers(mgr, model),
		mgr.Add(everyReplica(func(context.Context) error {
			keeper.Recall()
			synced.Store(true)
			return nil
		})),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("caches", readyOnce(&synced, "the caches have not synced; the log names any missing permission")))
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func readyOnce(ready *atomic.Bool, otherwise string) healthz.Checker {
	return func(*http.Request) error {
		if !ready.Load() {
			return errors.New(otherwise)
		}
		return nil
	}
}

func (o *options) restConfig() (config *rest.Config, err error) {
	if o.kubeconfig == "" {
		config, err = rest.InClusterConfig()
	} else {
		config, err = clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find the cluster; check --kubeconfig: %w", err)
	}
	// A limit on the whole client would make a first placeholder late, and let one namespace hold up the others. Each
	// reconciler paces its own writes instead, by namespace.
	config.QPS, config.UserAgent = -1, program+"/"+version.Version
	return config, nil
}

func (o *options) settings(ctx context.Context, server *rest.Config) (*config.Settings, error) {
	if o.config != "" {
		return config.FromFile(o.config)
	}
	s, err := config.Installed(ctx, server, o.namespace)
	if apierrors.IsNotFound(err) {
		klog.FromContext(ctx).Info("Going by Berth's defaults, since no configuration is installed", "namespace", o.namespace)
		return config.FromFile("")
	} else if err != nil {
		return nil, fmt.Errorf("reading the scheduler's configuration: %w", err)
	}
	return s, nil
}

func (o *options) newManager(config *rest.Config) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientscheme.AddToScheme(scheme), berth.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return manager.New(config, manager.Options{
		Scheme: scheme, Cache: cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		LeaderElection: o.leaderElect, LeaderElectionID: program, LeaderElectionNamespace: o.namespace, LeaderElectionReleaseOnCancel: true,
		HealthProbeBindAddress: o.healthAddress,
		Metrics: metricsserver.Options{
			BindAddress: cmp.Or(o.metricsAddress, "0"), SecureServing: true, FilterProvider: filters.WithAuthenticationAndAuthorization,
		},
	})
}

// owners returns the controller's Deployment, if it has one, so that an uninstall takes the placeholders with it.
func (o *options) owners(ctx context.Context, reader client.Reader) ([]metav1.OwnerReference, error) {
	var deployment appsv1.Deployment
	err := reader.Get(ctx, client.ObjectKey{Namespace: o.namespace, Name: program}, &deployment)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the controller's Deployment: %w", err)
	}
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: program, UID: deployment.UID}}, nil
}
