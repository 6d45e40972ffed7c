package certificate

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// +kubebuilder:rbac:groups=berth.dev,resources=certificates,verbs=list;watch
// +kubebuilder:rbac:groups=berth.dev,resources=certificates/status,verbs=update

// It deletes no Secret. With the admission plugin OwnerReferencesPermissionEnforcement, changing an owner needs that permission.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;delete

// SetupWithManager implements [operator.Controller].
func (r *Reconciler) SetupWithManager(_ context.Context, mgr manager.Manager) error {
	if err := r.Metrics.Register(operator.Collector(r.collect)); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).
		Named("certificate").
		WithOptions(operator.ControllerOptions()).
		Watches(&berth.Certificate{}, operator.EnqueueNamespace()).
		WatchesMetadata(&corev1.Secret{}, operator.EnqueueNamespace()).
		Complete(r)
}
