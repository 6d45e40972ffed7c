package placeholder

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The indexes that the memory and the placeholders both have, so that no change costs a pass over a namespace's seats.
const (
	// byTenant files seats under their member's namespace, and all of them under NamespaceAll.
	byTenant = "berth.dev/seat-namespace"
	// byDatabase files them under the key that their pod had.
	byDatabase = "berth.dev/seat-database"
	// byClaim files them under the namespace/name of each of their claims.
	byClaim = "berth.dev/seat-claim"
)

// seatIndexers returns those indexes for a store. seatIn returns nil for an object that is no seat.
func seatIndexers(seatIn func(obj any) *seat) cache.Indexers {
	by := func(values func(*seat) []string) cache.IndexFunc {
		return func(obj any) ([]string, error) {
			s := seatIn(obj)
			if s == nil {
				return nil, nil
			}
			return values(s), nil
		}
	}
	return cache.Indexers{
		// A damaged placeholder names no namespace, which would give the same value twice.
		byTenant:   by(func(s *seat) []string { return slices.Compact([]string{metav1.NamespaceAll, s.Namespace}) }),
		byDatabase: by(func(s *seat) []string { return []string{s.key().String()} }),
		byClaim:    by((*seat).claimKeys),
	}
}

// seatInPod returns the seat that a pod keeps, or nil if it is no placeholder.
func (r *Reconciler) seatInPod(obj any) *seat {
	pod := obj.(*v1.Pod)
	if !r.isPlaceholder(pod) {
		return nil
	}
	return seatOf(pod)
}

// placeholders returns the seats that have one, and a value in an index.
func (r *Reconciler) placeholders(index, value string) []*seat {
	pods, _ := r.Groups.Index.Pods.ByIndex(index, value) // The index exists.
	seats := make([]*seat, len(pods))
	for i, pod := range pods {
		seats[i] = seatOf(pod.(*v1.Pod))
	}
	return seats
}

// work tells the source which databases have seats.
type work struct{ *Reconciler }

var _ groups.Work = work{}

func (w work) Has(key group.Key) bool {
	remembered, _ := w.memory.seats.IndexKeys(byDatabase, key.String()) // The index exists.
	kept, _ := w.Groups.Index.Pods.IndexKeys(byDatabase, key.String())
	isMoving := slices.ContainsFunc(w.moves.List(), func(m *berth.MemberMove) bool { return move.KeyOf(m) == key })
	return len(remembered) > 0 || len(kept) > 0 || isMoving
}

func (w work) OnClaim(claim string) []group.Key { return w.keys(byClaim, claim) }

func (w work) In(namespace string) []group.Key {
	keys := w.keys(byTenant, namespace)
	for _, m := range w.moves.List() {
		if namespace == metav1.NamespaceAll || namespace == m.Namespace {
			keys = append(keys, move.KeyOf(m))
		}
	}
	return keys
}

// keys may name a database several times.
func (w work) keys(index, value string) []group.Key {
	var keys []group.Key
	for _, s := range slices.Concat(w.memory.find(index, value), w.placeholders(index, value)) {
		keys = append(keys, s.key())
	}
	return keys
}
