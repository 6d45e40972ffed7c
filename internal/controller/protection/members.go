package protection

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlcontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/model/consolidation"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/prospect"
)

const (
	memberWorkers = 4
	// roomRecheck is how soon a namespace is judged again if that rested on the room of other nodes, which the pods of any
	// namespace change.
	roomRecheck = 10 * time.Second
)

// Annotations can be written through a pod's status. That spares the controller the right to change what any pod runs.
// +kubebuilder:rbac:groups="",resources=pods/status,verbs=patch,roleName=autoscaler

// Members keeps autoscalers from evicting the members that would lose their data, or that Berth would not let back.
type Members struct {
	controller.Dependencies
	Autoscaler *autoscaler.Detector
}

var _ controller.Controller = (*Members)(nil)

// SetupWithManager makes the leader mark pods, unless the flag says None.
func (r *Members) SetupWithManager(_ context.Context, mgr manager.Manager) error {
	if r.Autoscaler.Mode == autoscaler.None {
		return nil
	}
	namespaces := r.Groups.NamespaceSource()
	return builder.TypedControllerManagedBy[string](mgr).
		Named("protected-members").
		WithOptions(ctrlcontroller.TypedOptions[string]{MaxConcurrentReconciles: memberWorkers, RateLimiter: soonAgain()}).
		WatchesRawSource(namespaces).
		WatchesRawSource(whenSignsChange(r.Autoscaler, func(q queue) { q.Add(metav1.NamespaceAll) })).
		Complete(namespaces.Each(r))
}

// Reconcile marks or releases the pods of one namespace.
func (r *Members) Reconcile(ctx context.Context, namespace string) (reconcile.Result, error) {
	present := r.Autoscaler.Present()
	pods := r.Groups.Index.PodsIn(namespace)
	isMarked := func(pod *v1.Pod) bool { return len(prospect.OwnMarks(pod.Annotations)) > 0 }
	if len(present) == 0 && !slices.ContainsFunc(pods, isMarked) {
		return reconcile.Result{}, nil
	}
	free := r.Groups.FreeRoom()
	restsOnRoom := false
	staying, err := r.staying(ctx, namespace, func(pod *v1.Pod, node string) bool {
		restsOnRoom = true
		return free.Has(pod, node)
	})
	if err != nil {
		return reconcile.Result{}, err
	}

	var errs []error
	for _, pod := range pods {
		if r.Groups.Settings.Serves(pod.Spec.SchedulerName) && pod.DeletionTimestamp == nil {
			errs = append(errs, r.mark(ctx, pod, staying[pod.UID], present))
		}
	}
	if err := errors.Join(errs...); err != nil || !restsOnRoom {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: roomRecheck}, nil
}

// staying returns why each of a namespace's pods must stay, by its UID.
func (r *Members) staying(
	ctx context.Context, namespace string, hasRoom func(*v1.Pod, string) bool,
) (map[types.UID]consolidation.Reason, error) {
	databases, fleet, err := r.Groups.Databases(ctx, namespace)
	if err != nil {
		return nil, err
	}
	policies := r.Groups.Policies(namespace)
	judge := &consolidation.Judge{
		Fleet:   fleet,
		Classes: r.Groups,
		Volume:  r.Groups.Index.Volume,
		HasRoom: hasRoom,
		Policy: func(db *group.Database, pod *v1.Pod) policy.Effective {
			return policy.Resolve(policies, r.Groups.Settings.DefaultPolicy(pod.Spec.SchedulerName), db.Operator(), pod.Labels)
		},
	}
	isBerths := func(member *group.Member) bool {
		return member.Pod != nil && r.Groups.Settings.Serves(member.Pod.Spec.SchedulerName)
	}
	staying := map[types.UID]consolidation.Reason{}
	for _, db := range databases {
		if !slices.ContainsFunc(db.Members, isBerths) {
			continue
		}
		for member, reason := range judge.Staying(db) {
			// A node that is being deleted goes in any case, and a mark would only stall its drain. That is wanted only where
			// the node takes data with it.
			node := r.Groups.Node(member.Node)
			if reason == consolidation.LocalData || (node != nil && node.DeletionTimestamp == nil) {
				staying[member.Pod.UID] = reason
			}
		}
	}
	return staying, nil
}

func (r *Members) mark(ctx context.Context, old *v1.Pod, reason consolidation.Reason, present []prospect.Autoscaler) error {
	annotations := consolidation.ForPods().Mark(old.Annotations, reason != "", present)
	if maps.Equal(annotations, old.Annotations) {
		return nil
	}
	klog.FromContext(ctx).V(2).Info("Changing whether autoscalers may evict a member", "pod", klog.KObj(old),
		"group", r.keyOf(old), "mayEvict", reason == "", "reason", reason)
	pod := old.DeepCopy()
	pod.Annotations = annotations
	err := r.Client.Status().Patch(ctx, pod, client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{}))
	// After a conflict, the event that the cache has yet to get brings the namespace back here.
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("marking pod %s: %w", klog.KObj(old), err)
}

func (r *Members) keyOf(pod *v1.Pod) group.Key {
	identity, _ := r.Groups.Index.Identify(pod) // A pod that is no longer a member has none.
	return identity.Key
}
