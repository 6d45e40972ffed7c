package protection

import (
	"context"
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/consolidation"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/prospect"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	nodeWorkers = 4
	// slowestRetry bounds the back-off after a failed write. Karpenter can remove a node within half a minute.
	slowestRetry = 5 * time.Second
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=patch,roleName=autoscaler

// Nodes keeps autoscalers from removing the nodes that members depend on.
type Nodes struct {
	controller.Dependencies
	controller.Home
	Autoscaler *autoscaler.Detector
	// Moves is true if it is to keep the destinations of MemberMoves too. The nodes of kept volumes stay in any case.
	Moves bool

	moves *groups.OpenMoves
}

var _ controller.Controller = (*Nodes)(nil)

// SetupWithManager makes the leader mark nodes, unless the flag says None.
func (r *Nodes) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	if err := r.registerMetrics(); err != nil || r.Autoscaler.Mode == autoscaler.None {
		return err
	}
	if err := r.addIndexers(); err != nil {
		return err
	}
	everyNode := func(q queue) {
		fleet := r.Groups.Fleet()
		for i := range fleet.Len() {
			q.Add(fleet.Node(i).Name)
		}
	}
	concerned := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []string {
		return r.nodesConcernedBy(object)
	})
	relabelled := predicate.Or[client.Object](predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{})
	watching := builder.TypedControllerManagedBy[string](mgr).
		Named("protected-nodes").
		WithOptions(ctrlcontroller.TypedOptions[string]{MaxConcurrentReconciles: nodeWorkers, RateLimiter: soonAgain()}).
		Watches(&v1.Node{}, concerned, builder.WithPredicates(relabelled)).
		Watches(&v1.PersistentVolume{}, concerned).
		Watches(&v1.PersistentVolumeClaim{}, concerned).
		Watches(&v1.Pod{}, concerned).
		Watches(&appsv1.StatefulSet{}, concerned, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(whenSignsChange(r.Autoscaler, everyNode))
	if r.Moves {
		moves, err := groups.WatchOpenMoves(ctx, mgr.GetCache(), "protected-nodes", move.WantsRoom)
		if err != nil {
			return err
		}
		r.moves = moves
		watching = watching.Watches(&berth.MemberMove{}, concerned)
	}
	return watching.Complete(r)
}

func soonAgain() workqueue.TypedRateLimiter[string] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[string](slowestRetry/100, slowestRetry)
}

// Reconcile marks or releases one node.
func (r *Nodes) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	old := r.Groups.Node(name)
	if old == nil {
		return reconcile.Result{}, nil
	}
	present := r.Autoscaler.Present()
	if len(present) == 0 && len(prospect.OwnMarks(old.Annotations)) == 0 {
		return reconcile.Result{}, nil
	}
	reason := r.reasonToKeep(old)
	annotations := consolidation.ForNodes().Mark(old.Annotations, reason != "", present)
	if maps.Equal(annotations, old.Annotations) {
		return reconcile.Result{}, nil
	}

	node := old.DeepCopy()
	node.Annotations = annotations
	// The lock keeps a mark that someone else has just set from being taken for Berth's.
	err := r.Client.Patch(ctx, node, client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{}))
	switch {
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: slowestRetry / 100}, nil // A change of its status alone brings no event.
	case err != nil:
		return reconcile.Result{}, client.IgnoreNotFound(err)
	case len(prospect.OwnMarks(annotations)) > 0:
		klog.FromContext(ctx).Info("Protected a node from autoscalers", "node", name, "reason", reason)
	default:
		klog.FromContext(ctx).Info("Released a node to autoscalers", "node", name, "reason", "Berth has no mark to keep there")
	}
	return reconcile.Result{}, nil
}

// registerMetrics is for every replica.
func (r *Nodes) registerMetrics() error {
	count := func() float64 {
		protected := 0
		fleet := r.Groups.Fleet()
		for i := range fleet.Len() {
			node := r.Groups.Node(fleet.Node(i).Name)
			if node != nil && len(prospect.OwnMarks(node.Annotations)) > 0 {
				protected++
			}
		}
		return float64(protected)
	}
	return r.Metrics.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "berth_protected_nodes",
		Help: "Nodes that Berth has marked, so that no autoscaler removes them.",
	}, count))
}
