package certificate

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"berth.dev/berth/internal/kube/replica"
)

const (
	// name labels the controller's log lines and metrics.
	name = "certificate"
	// The wait before a pass that failed is tried again.
	shortestBackoff = 100 * time.Millisecond
	longestBackoff  = time.Minute
)

// +kubebuilder:rbac:roleName=issuer,groups="",resources=secrets,verbs=list;watch,namespace=berth-system
// +kubebuilder:rbac:roleName=issuer,groups="",resources=secrets,resourceNames=berth-controller-tls,verbs=update,namespace=berth-system
// +kubebuilder:rbac:roleName=issuer-for-webhooks,groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations;validatingwebhookconfigurations,verbs=list;watch
// +kubebuilder:rbac:roleName=issuer-for-webhooks,groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations;validatingwebhookconfigurations,resourceNames=berth-controller,verbs=update
// +kubebuilder:rbac:roleName=issuer-for-api,groups=apiregistration.k8s.io,resources=apiservices,verbs=list;watch
// +kubebuilder:rbac:roleName=issuer-for-api,groups=apiregistration.k8s.io,resources=apiservices,resourceNames=v1alpha1.status.berth.dev,verbs=update

// SetupWithManager makes every replica keep the certificate.
func (r *Reconciler) SetupWithManager(mgr manager.Manager) error {
	// The manager's own cache would watch the Secrets of all namespaces.
	watched, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme:            mgr.GetScheme(),
		Mapper:            mgr.GetRESTMapper(),
		DefaultNamespaces: map[string]cache.Config{r.Secret.Namespace: {}},
	})
	if err != nil {
		return err
	}
	if err := mgr.Add(replica.Every(watched.Start)); err != nil {
		return err
	}

	b := builder.ControllerManagedBy(mgr).Named(name).WithOptions(ctrlcontroller.Options{
		NeedLeaderElection: new(false),
		RateLimiter:        workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](shortestBackoff, longestBackoff),
	})
	b.WatchesRawSource(r.changesOf(watched, v1.SchemeGroupVersion.WithKind("Secret"), r.Secret.Name))
	for _, truster := range r.Trusting {
		b.WatchesRawSource(r.changesOf(watched, truster.Kind, truster.Name))
	}
	return b.Complete(r)
}

// changesOf asks for a pass whenever one object changes.
func (r *Reconciler) changesOf(watched cache.Cache, kind schema.GroupVersionKind, name string) source.Source {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	ifNamed := func(_ context.Context, changed *metav1.PartialObjectMetadata) []reconcile.Request {
		if changed.Name != name {
			return nil
		}
		return []reconcile.Request{{NamespacedName: r.Secret}}
	}
	return source.Kind(watched, object, handler.TypedEnqueueRequestsFromMapFunc(ifNamed))
}
