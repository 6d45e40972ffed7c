package placeholder

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
)

const (
	// byTenant indexes placeholders by their member's namespace, and all of them under "".
	byTenant = "berth.dev/seat-namespace"
	// workers is enough for a drain, in which every member of a node leaves at once and none can wait.
	workers = 16
)

type queue = workqueue.TypedRateLimitingInterface[group.Key]

// Keeper keeps the placeholders. Every replica notes departures, so that a standby knows them when it takes over.
type Keeper struct {
	Options
	model      *groups.Model
	client     client.Client
	departures departures
	throttle   *throttle
	// queue is nil on a standby.
	queue atomic.Pointer[queue]
}

// Add makes a manager keep placeholders.
func Add(ctx context.Context, mgr manager.Manager, model *groups.Model, options Options) (*Keeper, error) {
	k := &Keeper{Options: options, model: model, client: mgr.GetClient(), throttle: newThrottle(clock.RealClock{})}
	_, podErr := groups.Watch(ctx, mgr, &v1.Pod{}, watch.Handler(k.podChanged))
	_, nodeErr := groups.Watch(ctx, mgr, &v1.Node{}, watch.Handler(func(before, after *v1.Node) {
		if before != nil && after != nil && topology.InService(before) != topology.InService(after) {
			k.enqueue("")
		}
	}))
	model.OnChange(k.enqueue)
	return k, errors.Join(podErr, nodeErr,
		model.Index.Pods.AddIndexers(cache.Indexers{byTenant: func(obj any) ([]string, error) {
			if pod := obj.(*v1.Pod); k.isPlaceholder(pod) {
				return slices.Compact([]string{"", seatOf(pod).Namespace}), nil
			}
			return nil, nil
		}}),
		metrics.Registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "berth_placeholders", Help: "Placeholder pods that keep a member's room from the default scheduler.",
		}, func() float64 { return float64(len(k.placeholders(""))) })),
		builder.TypedControllerManagedBy[group.Key](mgr).Named("seats").
			WithOptions(controller.TypedOptions[group.Key]{MaxConcurrentReconciles: workers}).
			WatchesRawSource(source.TypedFunc[group.Key](func(_ context.Context, q queue) error {
				k.queue.Store(&q)
				k.enqueue("")
				return nil
			})).Complete(k))
}

// Recall looks for the members that left before this process started. Call it once, when the caches have synced.
func (k *Keeper) Recall() {
	for _, key := range k.model.Index.Keys() {
		db := k.model.Database(key)
		for _, m := range db.Members {
			s := inferred(db, m, time.Now().Add(k.model.Settings.SeatTimeout))
			if s != nil && !slices.ContainsFunc(k.seatsOf(db.Key), func(other *seat) bool { return other.Pod == s.Pod }) {
				k.departures.note(s)
			}
		}
	}
	k.enqueue("")
}

func (k *Keeper) isPlaceholder(pod *v1.Pod) bool {
	return pod.Namespace == k.Namespace && placeholderLabels.AsSelectorPreValidated().Matches(labels.Set(pod.Labels))
}

func (k *Keeper) placeholders(namespace string) []*seat {
	pods, _ := k.model.Index.Pods.ByIndex(byTenant, namespace) // The index exists.
	seats := make([]*seat, len(pods))
	for i, pod := range pods {
		seats[i] = seatOf(pod.(*v1.Pod))
	}
	return seats
}

// enqueue has the seats of a namespace reconciled, or all for "". A database without any costs nothing.
func (k *Keeper) enqueue(namespace string) {
	q := k.queue.Load()
	if q == nil {
		return
	}
	for _, key := range k.departures.keys(namespace) {
		(*q).Add(key)
	}
	for _, s := range k.placeholders(namespace) {
		(*q).Add(s.key())
	}
}

// admitted reports whether a pod's node has given it room, though its containers may not have started.
func admitted(pod *v1.Pod) bool {
	return pod != nil && pod.Spec.NodeName != "" && !group.Finished(pod) && (pod.Status.Phase == v1.PodRunning || pod.Status.StartTime != nil)
}

func (k *Keeper) podChanged(before, after *v1.Pod) {
	pod := cmp.Or(after, before)
	if k.isPlaceholder(pod) {
		if q := k.queue.Load(); q != nil {
			(*q).Add(seatOf(pod).key())
		}
		return
	}
	id, ok := k.model.Index.Identify(pod)
	if !ok {
		return
	}
	expires := time.Now().Add(k.model.Settings.SeatTimeout)
	switch {
	case admitted(before) && (after == nil || group.Finished(after)):
		k.departed(newSeat(id, before, true, expires))
	case admitted(after) && after.DeletionTimestamp != nil && before == nil:
		// A restart of the controller gives no new time to a pod that will not end.
		k.departed(newSeat(id, after, false, after.DeletionTimestamp.Add(k.model.Settings.SeatTimeout)))
	case admitted(after) && after.DeletionTimestamp != nil && before.DeletionTimestamp == nil:
		k.departed(newSeat(id, after, false, expires))
	case admitted(after) && !admitted(before):
		k.departures.forget(id.Key, func(s *seat) bool { return s.Pod == pod.Name || s.Member == id.Member })
	}
}

func (k *Keeper) departed(s *seat) {
	k.departures.note(s)
	if q := k.queue.Load(); q != nil {
		(*q).Add(s.key())
	}
}
