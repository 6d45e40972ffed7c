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

	"berth.dev/berth/internal/group"
)

// Reconcile gives each member of a database that is away one placeholder, and removes all others.
func (k *Keeper) Reconcile(ctx context.Context, key group.Key) (result reconcile.Result, err error) {
	seats := k.seatsOf(key)
	if len(seats) == 0 {
		return result, nil
	}
	db := k.model.Database(key)
	var errs []error
	seated, now := map[*group.Member]bool{}, time.Now().UTC()
	for _, s := range slices.Backward(seats) {
		m := k.claimant(db, s)
		if m == nil || seated[m] || s.advance(now, k.model.Settings.SeatTimeout, k.absent(s), k.stopped(m, s)) {
			errs = append(errs, k.remove(ctx, s))
			continue
		}
		seated[m] = true
		errs = append(errs, k.keep(ctx, s))
		if left := s.Expires.Sub(now); !s.Expires.IsZero() {
			result.RequeueAfter = min(cmp.Or(result.RequeueAfter, left), left)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

// seatsOf returns a database's placeholders, and then the departures that have none, oldest first.
func (k *Keeper) seatsOf(key group.Key) []*seat {
	seats := slices.DeleteFunc(k.placeholders(key.Namespace), func(s *seat) bool { return s.key() != key })
	slices.SortFunc(seats, func(a, b *seat) int {
		return cmp.Or(a.placeholder.CreationTimestamp.Compare(b.placeholder.CreationTimestamp.Time), a.Expires.Compare(b.Expires))
	})
	for _, s := range k.departures.of(key) {
		if !slices.ContainsFunc(seats, func(other *seat) bool { return other.UID == s.UID }) {
			seats = append(seats, s)
		}
	}
	return seats
}

// claimant returns the member that needs a seat, or nil.
func (k *Keeper) claimant(db *group.Database, s *seat) *group.Member {
	m := cmp.Or(db.Member(s.Pod), db.Member(s.Member))
	if m == nil || m.Lost || m.Pin.Node != s.Node || k.model.Settings.Serves(v1.DefaultSchedulerName) {
		return nil
	}
	// A placeholder would keep a member of the default scheduler from its own data.
	served := s.placeholder != nil || k.model.Settings.Serves(s.scheduler)
	if next := successor(m, s); next != nil {
		served = next.Spec.NodeName == "" && k.model.Settings.Serves(next.Spec.SchedulerName)
	} else if set := m.StatefulSet(); set != nil {
		served = served || k.model.Settings.Serves(set.Spec.Template.Spec.SchedulerName)
	}
	if !served {
		return nil
	}
	return m
}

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
	return node != nil && !inService(node) || next != nil && covers(next, s)
}

func (k *Keeper) keep(ctx context.Context, s *seat) (err error) {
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
	err := k.client.Delete(ctx, s.placeholder.DeepCopy())
	if err == nil {
		klog.FromContext(ctx).Info("Ended a seat", "pod", klog.KRef(s.Namespace, s.Pod), "node", s.Node)
	}
	return client.IgnoreNotFound(err)
}
