package noderequest

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/demand"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// name labels the controller's log lines and metrics, and is its only key.
	name = "node-requests"
	// gather is how long changes are collected, so that the members of a parallel set are asked for together. It also paces
	// the writes if something keeps undoing them.
	gather = 500 * time.Millisecond

	// byPart files the pods that concern this controller under one of the two values below.
	byPart      = "berth.dev/node-request"
	partMember  = "member"
	partStandIn = "stand-in"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=create;delete,namespace=berth-system
// +kubebuilder:rbac:groups="",resources=pods/status,verbs=patch,roleName=autoscaler
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=berth-node-requests,verbs=patch,namespace=berth-system

var _ controller.Controller = (*Reconciler)(nil)

// SetupWithManager makes the leader answer requests, and tell the scheduler that it does. Under --autoscaler=None it only
// deletes the stand-ins that are left.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr manager.Manager) error {
	parts := func(obj any) ([]string, error) { return r.partsOf(obj.(*v1.Pod)), nil }
	if err := r.Groups.Index.Pods.AddIndexers(cache.Indexers{byPart: parts}); err != nil {
		return err
	}
	if err := r.registerMetrics(); err != nil {
		return err
	}
	if err := r.addHeartbeat(mgr); err != nil {
		return err
	}
	watching := builder.TypedControllerManagedBy[string](mgr).Named(name).Watches(&v1.Pod{}, r.podHandler())
	if r.Moves && r.Autoscaler.Mode != autoscaler.None {
		moves, err := groups.WatchOpenMoves(ctx, mgr.GetCache(), name, hasBusiness)
		if err != nil {
			return err
		}
		r.moves = moves
		watching = watching.Watches(&berth.MemberMove{}, moveHandler())
	}
	return watching.Complete(r)
}

func (r *Reconciler) addHeartbeat(mgr manager.Manager) error {
	if r.Autoscaler.Mode == autoscaler.None {
		return nil
	}
	lease := metav1.ObjectMeta{
		Namespace:       r.Namespace,
		Name:            demand.Lease,
		Annotations:     map[string]string{demand.LeaseAutoscaler: string(r.Autoscaler.Declared())},
		OwnerReferences: r.Owners,
	}
	return mgr.Add(r.Beating(lease, demand.LeaseDuration, "The scheduler will ask for no nodes"))
}

func (r *Reconciler) partsOf(pod *v1.Pod) []string {
	if r.Is(controller.StandIn, pod) {
		return []string{partStandIn}
	}
	_, request := podutil.GetPodCondition(&pod.Status, demand.ConditionWanted)
	state := demand.AnswerOn(pod).State
	hasBusiness := request != nil || (state != "" && state != demand.Returned) || pod.Status.NominatedNodeName == demand.Hidden
	if hasBusiness && r.Autoscaler.Mode != autoscaler.None {
		return []string{partMember}
	}
	return nil
}

// pods returns those of one part, which the caller must not change.
func (r *Reconciler) pods(part string) []*v1.Pod {
	objects, _ := r.Groups.Index.Pods.ByIndex(byPart, part) // The index exists.
	pods := make([]*v1.Pod, len(objects))
	for i, object := range objects {
		pods[i] = object.(*v1.Pod)
	}
	return pods
}

type queue = workqueue.TypedRateLimitingInterface[string]

func (r *Reconciler) podHandler() handler.TypedEventHandler[client.Object, string] {
	return onEachVersion(func(q queue, object client.Object) {
		pod := object.(*v1.Pod)
		switch {
		case len(r.partsOf(pod)) == 0:
		case demand.IsUnderWay(pod):
			// Once the member fills its node, its stand-in no longer fits there, and would be bought another.
			q.Add(name)
		default:
			q.AddAfter(name, gather)
		}
	})
}

// onEachVersion returns a handler that calls changed with the old and the new version of an object.
func onEachVersion(changed func(queue, client.Object)) handler.TypedEventHandler[client.Object, string] {
	return handler.TypedFuncs[client.Object, string]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { changed(q, e.Object) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { changed(q, e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			changed(q, e.ObjectOld)
			changed(q, e.ObjectNew)
		},
	}
}
