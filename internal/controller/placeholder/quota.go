package placeholder

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/groups"
)

// +kubebuilder:rbac:groups="",resources=resourcequotas,verbs=list;watch

// quotaKeeper ends the seats that a namespace's ResourceQuotas have no room for beside its pods. A placeholder is in Berth's
// namespace, so nothing else keeps a tenant from holding its quota many times over.
//
// It is a controller of its own, whose key is a namespace: adding up a namespace takes a pass over its pods, which a new
// placeholder must not wait for. It adds them up itself, since a quota's status still counts a pod that has just gone.
type quotaKeeper struct {
	*Reconciler
	evaluator quota.Evaluator
}

func (r *Reconciler) setUpQuotas(mgr manager.Manager) error {
	made := func(_ context.Context, e event.CreateEvent, queue workqueue.TypedRateLimitingInterface[string]) {
		if s := r.seatInPod(e.Object); s != nil && s.Namespace != "" {
			queue.AddAfter(s.Namespace, groups.NamespaceDelay)
		}
	}
	namespaces := r.Groups.NamespaceSource()
	return builder.TypedControllerManagedBy[string](mgr).
		Named(name+"-quota").
		WatchesRawSource(namespaces).
		Watches(&v1.ResourceQuota{}, groups.EnqueueNamespace()).
		Watches(&v1.Pod{}, handler.TypedFuncs[client.Object, string]{CreateFunc: made}).
		Complete(namespaces.Each(quotaKeeper{Reconciler: r, evaluator: core.NewPodEvaluator(nil, r.Clock)}))
}

// Reconcile keeps the seats of members with data first, and among equals the newest, whose member is likeliest to come.
func (k quotaKeeper) Reconcile(ctx context.Context, namespace string) (reconcile.Result, error) {
	var quotas v1.ResourceQuotaList
	err := k.Client.List(ctx, &quotas, client.InNamespace(namespace))
	if err != nil || len(quotas.Items) == 0 {
		return reconcile.Result{}, err
	}
	seats := k.placeholders(byTenant, namespace)
	slices.SortFunc(seats, func(a, b *seat) int {
		byAge := b.placeholder.CreationTimestamp.Compare(a.placeholder.CreationTimestamp.Time)
		return cmp.Or(cmp.Compare(k.rank(a), k.rank(b)), byAge, cmp.Compare(a.Pod, b.Pod))
	})
	for i := range quotas.Items {
		for _, s := range k.beyond(&quotas.Items[i], seats) {
			klog.FromContext(ctx).V(2).Info("A seat is beyond its quota", "pod", s.podName(), "group", s.key(), "quota", quotas.Items[i].Name)
			k.memory.end(s, endingOverQuota, k.Groups.Settings.SeatTimeout)
			k.databases.Enqueue(s.key())
		}
	}
	return reconcile.Result{}, nil
}

// rank is lowest for the seat that matters most. One whose bootstrap pod still holds the room matters least.
func (k quotaKeeper) rank(s *seat) int {
	switch {
	case k.isAhead(s):
		return 2
	case s.Promised:
		return 1
	default:
		return 0
	}
}

// beyond returns the seats that do not fit a quota, when each is given room in turn.
func (k quotaKeeper) beyond(limit *v1.ResourceQuota, seats []*seat) []*seat {
	if len(seats) == 0 {
		return nil
	}
	used := k.usage(limit, k.Groups.Index.PodsIn(limit.Namespace)...)
	var charged, beyond []*seat
	for _, s := range seats {
		if k.memory.endingOf(s) != notEnding {
			continue
		}
		unpaid := quota.SubtractWithNonNegativeResult(k.usage(limit, s.phantom()), k.usage(limit, k.payersOf(s, charged)...))
		unpaid = quota.RemoveZeros(unpaid)
		total := quota.Add(used, unpaid)
		fits, _ := quota.LessThanOrEqual(quota.Mask(total, quota.ResourceNames(unpaid)), limit.Status.Hard)
		if fits {
			used = total
			charged = append(charged, s)
		} else {
			beyond = append(beyond, s)
		}
	}
	return beyond
}

// usage returns the room that a quota charges for pods. Their number is left out, since that is no measure of room.
func (k quotaKeeper) usage(limit *v1.ResourceQuota, pods ...*v1.Pod) v1.ResourceList {
	total := controller.QuotaUsage(k.evaluator, limit, pods...)
	delete(total, v1.ResourcePods)
	delete(total, "count/pods")
	return total
}

// payersOf returns the pods that are charged for a seat's room already: the one that is leaving it, or the one that waits.
// A bootstrap pod that runs pays only for its own room, since it can run for ever. charged are the seats that have fitted.
func (k quotaKeeper) payersOf(s *seat, charged []*seat) []*v1.Pod {
	if s.Move != "" {
		return k.payersOfMove(s, charged)
	}
	if k.isAhead(s) {
		return nil
	}
	var pods []*v1.Pod
	if pod := k.Groups.Index.Pod(s.Namespace, s.Pod); pod != nil {
		pods = append(pods, pod)
	}
	for _, name := range s.Claims {
		if claim := k.Groups.Index.Claim(s.Namespace, name); claim != nil {
			pods = append(pods, k.Groups.Index.Mounting(claim)...)
		}
	}
	slices.SortFunc(pods, func(a, b *v1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(pods, func(a, b *v1.Pod) bool { return a.Name == b.Name })
}

// phantom returns the least pod that would fill a seat. No limit can be below its request.
func (s *seat) phantom() *v1.Pod {
	container := v1.Container{Resources: v1.ResourceRequirements{Requests: s.requests, Limits: s.requests}}
	return &v1.Pod{Spec: v1.PodSpec{PriorityClassName: s.priorityClass, Containers: []v1.Container{container}}}
}
