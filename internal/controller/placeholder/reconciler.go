package placeholder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
)

// Reconcile gives each member of a database that is away one placeholder, and removes all others.
func (k *Keeper) Reconcile(ctx context.Context, key group.Key) (reconcile.Result, error) {
	seats := k.seatsOf(key)
	if len(seats) == 0 {
		return reconcile.Result{}, nil
	}
	db := k.model.Database(key)
	now := time.Now().UTC()
	var errs []error
	var waits []time.Duration
	decided := map[*group.Member]bool{}
	for _, s := range slices.Backward(seats) {
		m := cmp.Or(db.Member(s.Pod), db.Member(s.Member))
		// Only the last pod that a member had speaks for it, even if that one gets no seat.
		superseded := m != nil && (decided[m] || hasLaterPod(m, s))
		decided[m] = true
		if superseded {
			k.departures.forget(key, func(other *seat) bool { return other.UID == s.UID })
		}
		write := k.remove
		if !superseded && k.needs(m, s) {
			expired := s.advance(now, k.model.Settings.SeatTimeout, k.absent(s), k.stopped(m, s))
			if !expired {
				write = k.keep
			}
			if !expired && !s.Expires.IsZero() {
				waits = append(waits, s.Expires.Sub(now))
			}
		}
		err := write(ctx, s)
		if errors.Is(err, errThrottled) {
			waits = append(waits, writeInterval)
		} else {
			errs = append(errs, err)
		}
	}
	err := errors.Join(errs...)
	if err != nil || len(waits) == 0 {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: slices.Min(waits)}, nil
}

// seatsOf returns a database's seats, oldest first.
func (k *Keeper) seatsOf(key group.Key) []*seat {
	placeholders := slices.DeleteFunc(k.placeholders(key.Namespace), func(s *seat) bool { return s.key() != key })
	return inOrder(placeholders, k.departures.of(key))
}

// inOrder returns one seat for each pod that has left, oldest first: the placeholders whose departure is not remembered,
// and then the departures, each as its placeholder if it has one.
//
// A departure's place must not depend on whether it has a placeholder. If it did, two of one member would displace each
// other for ever.
func inOrder(placeholders, departures []*seat) []*seat {
	remembered := slices.Clone(departures)
	var forgotten []*seat
	for _, s := range placeholders {
		i := slices.IndexFunc(remembered, func(departure *seat) bool { return departure.UID == s.UID })
		if i >= 0 && remembered[i].placeholder == nil {
			remembered[i] = s
		} else {
			forgotten = append(forgotten, s)
		}
	}
	slices.SortFunc(forgotten, func(a, b *seat) int {
		byAge := a.placeholder.CreationTimestamp.Compare(b.placeholder.CreationTimestamp.Time)
		return cmp.Or(byAge, a.Expires.Compare(b.Expires), cmp.Compare(a.UID, b.UID))
	})
	return append(forgotten, remembered...)
}

// needs reports whether a member, which may be nil, needs the seat that one of its pods has left.
func (k *Keeper) needs(m *group.Member, s *seat) bool {
	if m == nil || m.Lost || m.Pin.Node != s.Node || k.model.Settings.Serves(v1.DefaultSchedulerName) {
		return false
	}
	// A placeholder would keep a member of the default scheduler from its own data.
	served := s.placeholder != nil || k.model.Settings.Serves(s.scheduler)
	if next := successor(m, s); next != nil {
		served = next.Spec.NodeName == "" && k.model.Settings.Serves(next.Spec.SchedulerName)
	} else if set := m.StatefulSet(); set != nil {
		served = served || k.model.Settings.Serves(set.Spec.Template.Spec.SchedulerName)
	}
	return served
}

// hasLaterPod reports whether a node has admitted another of the member's pods than a seat's. If that one is terminating,
// its own departure may be yet to be noted, since the index is ahead of the handlers.
func hasLaterPod(m *group.Member, s *seat) bool { return admitted(m.Pod) && m.Pod.UID != s.UID }

// successor returns the pod that has come in place of a seat's, or nil.
func successor(m *group.Member, s *seat) *v1.Pod {
	if m.Pod == nil || m.Pod.UID == s.UID || m.Pod.DeletionTimestamp != nil {
		return nil
	}
	return m.Pod
}

func (k *Keeper) absent(s *seat) bool {
	pod := k.model.Index.Pod(s.Namespace, s.Pod)
	return pod == nil || pod.UID != s.UID || group.Finished(pod)
}

// stopped reports whether time does not count against a seat: its node is being serviced, or its member is back and
// waits, with a pod that is charged to the tenant's quota for as much as the seat keeps.
func (k *Keeper) stopped(m *group.Member, s *seat) bool {
	node, next := k.model.Node(s.Node), successor(m, s)
	return node != nil && !topology.InService(node) || next != nil && covers(next, s)
}

// keep brings a seat's placeholder up to date.
func (k *Keeper) keep(ctx context.Context, s *seat) (err error) {
	upToDate := s.placeholder != nil && s.placeholder.Status.NominatedNodeName == s.Node &&
		s.placeholder.Annotations[seatKey] == s.annotation()
	if upToDate {
		return nil
	}
	if !k.throttle.allow(s) {
		return errThrottled
	}
	defer func() {
		// The cache is behind, and the event that it has yet to get brings the seat back here.
		if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) {
			err = nil
		} else if err != nil {
			err = fmt.Errorf("keeping the seat of pod %s/%s: %w", s.Namespace, s.Pod, err)
		}
	}()
	pod := s.placeholder.DeepCopy()
	if pod == nil {
		pod = k.newPlaceholder(s)
		if err := k.client.Create(ctx, pod); err != nil {
			return err
		}
		klog.FromContext(ctx).Info("Keeping a seat", "pod", klog.KRef(s.Namespace, s.Pod), "node", s.Node)
	}
	// A pod is created without a status, and a preemption on the node clears this field.
	if pod.Status.NominatedNodeName != s.Node {
		patch := client.MergeFrom(pod.DeepCopy())
		pod.Status.NominatedNodeName = s.Node
		if err := k.client.Status().Patch(ctx, pod, patch); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	if pod.Annotations[seatKey] == s.annotation() {
		return nil
	}
	patch := client.MergeFromWithOptions(pod.DeepCopy(), client.MergeFromWithOptimisticLock{})
	pod.Annotations[seatKey] = s.annotation()
	return client.IgnoreNotFound(k.client.Patch(ctx, pod, patch))
}

func (k *Keeper) remove(ctx context.Context, s *seat) error {
	if s.placeholder == nil {
		return nil
	}
	if !k.throttle.allow(s) {
		return errThrottled
	}
	err := k.client.Delete(ctx, s.placeholder.DeepCopy())
	if err == nil {
		klog.FromContext(ctx).Info("Ended a seat", "pod", klog.KRef(s.Namespace, s.Pod), "node", s.Node)
	}
	return client.IgnoreNotFound(err)
}
