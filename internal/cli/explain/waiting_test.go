package explain_test

import (
	"math/rand/v2"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/source/snapshot"
)

// newWaiting returns a small cluster whose pending pod is new, and likely to wait: for a node that Karpenter may add or, if it
// has data, for its drained node. In some, the nodes that exist are full too.
func newWaiting(seed uint64) *stuck {
	s := &stuck{Snapshot: &snapshot.Snapshot{}, random: rand.New(rand.NewPCG(seed, 1))}
	s.zones = []string{"a", "b"}[:pick(s, 1, 1, 2)]
	s.regions, s.racks = s.oneIn(3), s.oneIn(6)
	s.addStorage(pick(s, localPools, zonalDisks, zonalDisks, zonalDisks))
	for range pick(s, 1, 2, 3, 3) {
		for _, zone := range s.zones {
			s.addNode(zone)
		}
	}
	s.addWorkload()
	s.subject.CreationTimestamp = metav1.Now()

	hasData := s.ownClaims()[0].Spec.VolumeName != ""
	if hasData {
		s.drain()
	}
	if !hasData || s.oneIn(3) {
		s.addKarpenter()
	}
	full := s.oneIn(4)
	for _, node := range slices.Clone(s.Nodes) {
		if full {
			s.neighbour(node, "3")
		} else if s.oneIn(6) {
			s.obstruct(node)
		}
	}
	return s
}

// drain cordons the nodes that have no member, and may free the subject's zonal volumes of their affinity.
func (s *stuck) drain() {
	for _, node := range s.Nodes {
		if len(s.podsOn(node.Name)) == 0 {
			cordon(node)
		}
	}
	if s.storage == zonalDisks && s.oneIn(2) {
		for _, claim := range s.ownClaims() {
			s.volumeOf(claim).Spec.NodeAffinity = nil
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnSelectedNode, s.Nodes[0].Name)
		}
	}
}

// addKarpenter marks a node. It may add the NodePool too, which names the zones that it can buy in.
func (s *stuck) addKarpenter() {
	s.Nodes[0].Labels["karpenter.sh/nodepool"] = "general"
	if s.oneIn(2) {
		return
	}
	zones := map[string]any{"key": v1.LabelTopologyZone, "operator": "In", "values": pick(s, []any{"a"}, []any{"a", "b", "c"})}
	s.Others = append(s.Others, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "karpenter.sh/v1",
		"kind":       "NodePool",
		"metadata":   map[string]any{"name": "general"},
		"spec":       map[string]any{"template": map[string]any{"spec": map[string]any{"requirements": []any{zones}}}},
	}})
}
