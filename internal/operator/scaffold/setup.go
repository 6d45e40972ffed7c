package scaffold

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// +kubebuilder:rbac:groups=berth.dev,resources=servicescaffolds,verbs=get;list;watch
// +kubebuilder:rbac:groups=berth.dev,resources=servicescaffolds/status,verbs=update
// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get;list;watch;create;patch

// An apply names its object even when it creates that, so all writes can be limited by name.
// +kubebuilder:rbac:groups="",resources=resourcequotas;limitranges,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=resourcequotas;limitranges,resourceNames=berth-scaffold,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=list;watch
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,resourceNames=berth-scaffold;berth-scaffold-allow,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups=berth.dev,resources=placementpolicies,verbs=list;watch
// +kubebuilder:rbac:groups=berth.dev,resources=placementpolicies,resourceNames=berth-scaffold,verbs=get;create;patch;delete
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=berth-catalog,verbs=list;watch;create;patch

// SetupWithManager implements [operator.Controller].
func (r *Reconciler) SetupWithManager(_ context.Context, mgr manager.Manager) error {
	if err := r.Metrics.Register(operator.Collector(r.collect)); err != nil {
		return err
	}
	controller, err := builder.ControllerManagedBy(mgr).
		Named("scaffold").
		WithOptions(operator.ControllerOptions()).
		For(&berth.ServiceScaffold{}).
		WatchesMetadata(&corev1.Namespace{}, &handler.EnqueueRequestForObject{}).
		WatchesMetadata(&networkingv1.NetworkPolicy{}, operator.EnqueueNamespace()).
		WatchesMetadata(&corev1.LimitRange{}, operator.EnqueueNamespace()).
		Watches(&corev1.ResourceQuota{}, operator.EnqueueNamespace(), builder.WithPredicates(predicate.Funcs{UpdateFunc: isMoreThanUsage})).
		Watches(&corev1.ConfigMap{}, catalogHandler()).
		Build(r)
	if err != nil {
		return err
	}
	return operator.OnceInstalled(mgr, policyKind.Kind, func(context.Context) error {
		policy := &metav1.PartialObjectMetadata{}
		policy.SetGroupVersionKind(policyKind)
		isPart := predicate.NewPredicateFuncs(func(object client.Object) bool { return object.GetName() == partName })
		isMoreThanStatus := predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
		return controller.Watch(source.Kind[client.Object](mgr.GetCache(), policy, operator.EnqueueNamespace(), isPart, isMoreThanStatus))
	})
}

// isMoreThanUsage passes over the change of a quota's status that each pod brings. A quota has no generation.
func isMoreThanUsage(change event.UpdateEvent) bool {
	before := change.ObjectOld.(*corev1.ResourceQuota)
	after := change.ObjectNew.(*corev1.ResourceQuota)
	return !equality.Semantic.DeepEqual(before.Spec, after.Spec) || !maps.Equal(before.Labels, after.Labels)
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// catalogHandler asks for a pass of each scaffold whose entry has changed, and of no other.
func catalogHandler() handler.EventHandler {
	enqueue := func(q queue, before, after client.Object) {
		old, current := before.(*corev1.ConfigMap), after.(*corev1.ConfigMap)
		oldNames, currentNames := scaffoldsIn(old), scaffoldsIn(current)
		for name := range oldNames.Union(currentNames) {
			if old.Data[entryKey(name)] != current.Data[entryKey(name)] || oldNames.Has(name) != currentNames.Has(name) {
				q.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
			}
		}
	}
	none := &corev1.ConfigMap{}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { enqueue(q, none, e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { enqueue(q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { enqueue(q, e.Object, none) },
	}
}
