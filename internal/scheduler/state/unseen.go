package state

import (
	"context"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/topology"
)

// ConfirmFleet returns a refusal if the API server has, or may have, a node for the pod that a cycle's fleet lacks or has in
// another domain, or shows that more nodes can come than the cycle expected. It costs lists of metadata, which concurrent
// callers share, and so belongs to the binding.
func (s *State) ConfirmFleet(ctx context.Context, pod *v1.Pod, prospects *prospect.Prospects) refusal.Refusal {
	if s.mirrors == nil {
		return nil
	}
	if s.Horizon.MayOfferMore(ctx, prospects) {
		return refusal.WatchBehind{Resource: "nodes that an autoscaler can add"}
	}
	fleet := prospects.Fleet
	behind := refusal.WatchBehind{Resource: s.mirrors.nodes.resource}
	if err := s.mirrors.nodes.CatchUp(ctx, metav1.NamespaceNone); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot tell whether every node has been seen", "pod", klog.KObj(pod))
		return behind
	}
	// The store is read, since the cached fleet follows it only once a handler has run.
	var unseen []*v1.Node
	for _, obj := range s.mirrors.nodeStore.List() {
		node := obj.(*v1.Node)
		i, known := fleet.Index(node.Name)
		if !known || topology.Moved(fleet.Node(i), node) {
			unseen = append(unseen, node)
		}
	}
	if topology.NewFleet(unseen, s.Objects.PassingTaints...).Eligible(pod, nil).Len() > 0 {
		return behind
	}
	return nil
}
