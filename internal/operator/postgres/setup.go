package postgres

import (
	"context"
	"errors"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"berth.dev/berth/internal/operator"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// +kubebuilder:rbac:groups=berth.dev,resources=postgresclusters,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=berth.dev,resources=postgresclusters/status,verbs=update
// +kubebuilder:rbac:groups=berth.dev,resources=certificates;placementpolicies,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=berth.dev,resources=membermoves,verbs=list
// +kubebuilder:rbac:groups=apps,resources=statefulsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=roles;rolebindings,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups="",resources=services;serviceaccounts,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;update;patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=resourcequotas,verbs=list
// +kubebuilder:rbac:groups=storage.k8s.io,resources=storageclasses;csistoragecapacities,verbs=get;list

// It may not delete a claim.
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;patch

// watchedKinds are those of which a change of the metadata's version is all that a watch needs to see.
var watchedKinds = []schema.GroupVersionKind{
	appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
	corev1.SchemeGroupVersion.WithKind("ConfigMap"),
	corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"),
	corev1.SchemeGroupVersion.WithKind("Secret"),
	corev1.SchemeGroupVersion.WithKind("Service"),
	corev1.SchemeGroupVersion.WithKind("ServiceAccount"),
	policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"),
	rbacv1.SchemeGroupVersion.WithKind("Role"),
	rbacv1.SchemeGroupVersion.WithKind("RoleBinding"),
}

// SetupWithManager implements [operator.Controller].
func (r *Reconciler) SetupWithManager(_ context.Context, mgr manager.Manager) error {
	own, err := newCache(mgr)
	if err != nil {
		return err
	}
	if err := errors.Join(mgr.Add(own), r.Metrics.Register(r.collector(own))); err != nil {
		return err
	}
	watchOf := func(object client.Object) source.Source {
		return source.Kind(own, object, handler.EnqueueRequestsFromMapFunc(clusterOf), predicate.Predicate(predicate.Funcs{UpdateFunc: isNews}))
	}
	metadataOf := func(watched schema.GroupVersionKind) client.Object {
		object := &metav1.PartialObjectMetadata{}
		object.SetGroupVersionKind(watched)
		return object
	}

	build := builder.ControllerManagedBy(mgr).
		Named("postgres").
		WithOptions(operator.ControllerOptions()).
		For(&berth.PostgresCluster{}).
		WatchesRawSource(watchOf(&corev1.Pod{})).
		WatchesRawSource(source.Kind[client.Object](own, &corev1.Node{}, handler.EnqueueRequestsFromMapFunc(clustersOn(own))))
	for _, watched := range watchedKinds {
		build = build.WatchesRawSource(watchOf(metadataOf(watched)))
	}
	controller, err := build.Build(r)
	if err != nil {
		return err
	}
	for _, name := range []string{"Certificate", "PlacementPolicy"} {
		watch := func(context.Context) error {
			return controller.Watch(watchOf(metadataOf(berth.GroupVersion.WithKind(name))))
		}
		if err := operator.OnceInstalled(mgr, name, watch); err != nil {
			return err
		}
	}
	return nil
}

// newCache holds only what has the label of a PostgresCluster, and the nodes that are cordoned.
func newCache(mgr manager.Manager) (cache.Cache, error) {
	labelled, err := labels.Parse(berth.LabelPostgresCluster)
	if err != nil {
		return nil, err
	}
	cordoned := cache.ByObject{Label: labels.Everything(), Field: fields.OneTermEqualSelector("spec.unschedulable", "true")}
	return cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient:           mgr.GetHTTPClient(),
		Scheme:               mgr.GetScheme(),
		Mapper:               mgr.GetRESTMapper(),
		DefaultLabelSelector: labelled,
		DefaultTransform:     cache.TransformStripManagedFields(),
		ByObject:             map[client.Object]cache.ByObject{&corev1.Node{}: cordoned},
	})
}

func clusterOf(_ context.Context, object client.Object) []reconcile.Request {
	key := client.ObjectKey{Namespace: object.GetNamespace(), Name: object.GetLabels()[berth.LabelPostgresCluster]}
	if key.Name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: key}}
}

func clustersOn(pods client.Reader) handler.MapFunc {
	return func(ctx context.Context, node client.Object) (requests []reconcile.Request) {
		var all corev1.PodList
		if err := pods.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
			klog.FromContext(ctx).Error(err, "Finding the databases on a node", "node", node.GetName())
		}
		for i := range all.Items {
			if all.Items[i].Spec.NodeName == node.GetName() {
				requests = append(requests, clusterOf(ctx, &all.Items[i])...)
			}
		}
		return requests
	}
}

// isNews passes over what Patroni writes every two seconds: the renewal of the lock, and each instance's position.
func isNews(change event.UpdateEvent) bool {
	before, after := change.ObjectOld, change.ObjectNew
	if beforePod, isPod := before.(*corev1.Pod); isPod {
		return !equality.Semantic.DeepEqual(steadyPartOf(beforePod), steadyPartOf(after.(*corev1.Pod)))
	}
	if after.GetName() != patroni.Leader.Name(after.GetLabels()[berth.LabelPostgresCluster]) {
		return true
	}
	return before.GetAnnotations()[patroni.KeyLeader] != after.GetAnnotations()[patroni.KeyLeader]
}

func steadyPartOf(pod *corev1.Pod) []any {
	status := patroni.StatusOf(pod)
	status.Position = 0
	annotations := maps.Clone(pod.Annotations)
	delete(annotations, patroni.KeyStatus)
	return []any{status, annotations, pod.Labels, pod.DeletionTimestamp, pod.Spec.NodeName, pod.Status}
}
