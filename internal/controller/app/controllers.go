package app

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/controller/mover"
	"berth.dev/berth/internal/controller/noderequest"
	"berth.dev/berth/internal/controller/placeholder"
	"berth.dev/berth/internal/controller/policystatus"
	"berth.dev/berth/internal/controller/protection"
	"berth.dev/berth/internal/kube/compat"
)

// controllers lists every controller. Package controller says how to write another.
func (o *options) controllers(
	shared controller.Dependencies, home controller.Home, detector *autoscaler.Detector, server *version.Version,
) []controller.Controller {
	all := []controller.Controller{
		&placeholder.Reconciler{Dependencies: shared, Home: home, Moves: o.moves},
		&placeholder.Heartbeat{Dependencies: shared, Home: home},
		&placeholder.Reminder{Dependencies: shared, Server: server},
		&policystatus.Reconciler{Dependencies: shared},
		&noderequest.Reconciler{Dependencies: shared, Home: home, Autoscaler: detector, Limits: o.nodeRequests, Moves: o.moves},
		&protection.Nodes{Dependencies: shared, Home: home, Autoscaler: detector, Moves: o.moves},
		&protection.Members{Dependencies: shared, Autoscaler: detector},
	}
	if o.moves {
		all = append(all, &mover.Reconciler{Dependencies: shared, Limits: o.moveLimits})
	}
	return all
}

func (o *options) addControllers(ctx context.Context, mgr manager.Manager, writer client.Client, model *groups.Model) error {
	owners, err := o.owners(ctx, mgr.GetAPIReader())
	if err != nil {
		return err
	}
	shared := controller.Dependencies{
		Client:   writer,
		Reader:   mgr.GetAPIReader(),
		Groups:   model,
		Clock:    clock.RealClock{},
		Recorder: mgr.GetEventRecorder(program),
		Metrics:  metrics.Registry,
	}
	home := controller.Home{Namespace: o.namespace, Image: o.placeholderImage, Owners: owners}
	detector, err := autoscaler.Detect(ctx, o.autoscaler, mgr.GetConfig(), model, shared.Clock)
	if err != nil {
		return fmt.Errorf("watching autoscalers: %w", err)
	}
	for _, c := range o.controllers(shared, home, detector, servedVersion(ctx, mgr.GetConfig())) {
		if err := c.SetupWithManager(ctx, mgr); err != nil {
			return err
		}
	}
	return nil
}

// servedVersion returns the cluster's release. If that cannot be read it returns the oldest, whose precautions suit any.
func servedVersion(ctx context.Context, server *rest.Config) *version.Version {
	served, err := askVersion(server)
	if err != nil {
		klog.FromContext(ctx).Info("Taking the cluster for the oldest that Berth serves", "err", err)
		return compat.Oldest()
	}
	return served
}

func askVersion(server *rest.Config) (*version.Version, error) {
	asker, err := discovery.NewDiscoveryClientForConfig(server)
	if err != nil {
		return nil, err
	}
	info, err := asker.ServerVersion()
	if err != nil {
		return nil, err
	}
	return compat.Served(info)
}

// +kubebuilder:rbac:groups=apps,resources=deployments,resourceNames=berth-controller,verbs=get,namespace=berth-system

// owners returns the controller's Deployment, if it has one, so that an uninstall takes the placeholders with it.
func (o *options) owners(ctx context.Context, reader client.Reader) ([]metav1.OwnerReference, error) {
	var deployment appsv1.Deployment
	err := reader.Get(ctx, client.ObjectKey{Namespace: o.namespace, Name: program}, &deployment)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the controller's Deployment: %w", err)
	}
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: program, UID: deployment.UID}}, nil
}
