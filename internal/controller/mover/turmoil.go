package mover

import (
	"maps"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/model/move"
)

// deletedNodes are those that this replica has seen go lately. The zero value is ready for use.
type deletedNodes struct {
	mu    sync.Mutex
	byUID map[types.UID]deletedNode
}

type deletedNode struct {
	zone string
	at   time.Time
}

func (r *Reconciler) nodeChanged(before, after *v1.Node) {
	if after != nil {
		return
	}
	now := r.Clock.Now()
	r.deleted.mu.Lock()
	defer r.deleted.mu.Unlock()
	if r.deleted.byUID == nil {
		r.deleted.byUID = map[types.UID]deletedNode{}
	}
	maps.DeleteFunc(r.deleted.byUID, func(_ types.UID, node deletedNode) bool { return now.Sub(node.at) > move.Lately })
	r.deleted.byUID[before.UID] = deletedNode{zone: before.Labels[v1.LabelTopologyZone], at: now}
}

// turmoil returns why automatic moves must pause, or nil. The records on volumes tell of the nodes that went before this replica
// started, as far as those had members.
func (r *Reconciler) turmoil() *move.Obstacle {
	gone := map[types.UID]deletedNode{}
	for _, pv := range r.volumesBy(byHostGone, hostGone) {
		host, _ := move.HostOn(pv)
		gone[host.UID] = deletedNode{at: host.Gone.Time}
	}
	r.deleted.mu.Lock()
	maps.Copy(gone, r.deleted.byUID)
	r.deleted.mu.Unlock()

	var deleted []*v1.Node
	for _, node := range gone {
		if r.Clock.Since(node.at) <= move.Lately {
			deleted = append(deleted, &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1.LabelTopologyZone: node.zone}}})
		}
	}
	return move.Turmoil(r.Groups.Nodes(), deleted)
}
