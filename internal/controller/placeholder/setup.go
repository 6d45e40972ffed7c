package placeholder

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/kube/replica"
	"berth.dev/berth/internal/model/group"
)

const (
	// name labels the controller's log lines and metrics.
	name = "seats"
	// workers is enough for a drain, in which every member of a node leaves at once and none can wait.
	workers = 16
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=create;patch;delete,namespace=berth-system
// +kubebuilder:rbac:groups="",resources=pods/status,verbs=patch,namespace=berth-system

var _ controller.Controller = (*Reconciler)(nil)

// SetupWithManager makes the leader keep placeholders. It makes every replica note departures, so that a standby knows
// them when it takes over.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	r.memory = newMemory(r.Clock)
	r.throttle = newThrottle(r.Clock)
	r.databases = r.Groups.DatabaseSource(work{Reconciler: r})

	indexers := seatIndexers(r.seatInPod)
	indexers[bySet] = indexBySet
	if err := r.Groups.Index.Pods.AddIndexers(indexers); err != nil {
		return err
	}
	pods := &podObserver{
		Reconciler:   r,
		logger:       klog.FromContext(ctx).WithValues("controller", name),
		beforeResize: map[types.UID]v1.ResourceList{},
	}
	if err := r.Groups.ObservePods(pods.changed); err != nil {
		return err
	}
	if err := r.Groups.ObserveNodes(r.nodeChanged); err != nil {
		return err
	}
	if err := r.watchMoves(ctx, mgr); err != nil {
		return err
	}
	if err := replica.AfterSync(mgr, name, r.recall); err != nil {
		return err
	}
	if err := r.registerMetrics(); err != nil {
		return err
	}
	if err := r.setUpQuotas(mgr); err != nil {
		return err
	}
	return builder.TypedControllerManagedBy[group.Key](mgr).
		Named(name).
		WithOptions(ctrlcontroller.TypedOptions[group.Key]{MaxConcurrentReconciles: workers}).
		WatchesRawSource(r.databases).
		Complete(r.databases.Each(r))
}
