package app

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/controller/placeholder"
	"berth.dev/berth/internal/controller/policystatus"
)

// controllers lists every controller. Package controller says how to write another.
func controllers(shared controller.Dependencies, placeholders placeholder.Options) []controller.Controller {
	return []controller.Controller{
		&placeholder.Reconciler{Dependencies: shared, Options: placeholders},
		&policystatus.Reconciler{Dependencies: shared},
	}
}

func (o *options) addControllers(ctx context.Context, mgr manager.Manager, model *groups.Model) error {
	owners, err := o.owners(ctx, mgr.GetAPIReader())
	if err != nil {
		return err
	}
	shared := controller.Dependencies{
		Client:   mgr.GetClient(),
		Groups:   model,
		Clock:    clock.RealClock{},
		Recorder: mgr.GetEventRecorder(program),
		Metrics:  metrics.Registry,
	}
	placeholders := placeholder.Options{Namespace: o.namespace, Image: o.placeholderImage, Owners: owners}
	for _, c := range controllers(shared, placeholders) {
		if err := c.SetupWithManager(ctx, mgr); err != nil {
			return err
		}
	}
	return nil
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
