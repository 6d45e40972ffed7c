package storage

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/topology"
)

func TestAVolumesSitesHaveTheLabelsOfItsNodes(t *testing.T) {
	type site = map[string]string
	node := func(name, zone string) *v1.Node {
		return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: site{"host": name, "zone": zone, "region": "r"}}}
	}
	a1, a2, b1 := node("a1", "a"), node("a2", "a"), node("b1", "b")
	fleet := topology.NewFleet([]*v1.Node{a1, a2, b1})
	onHosts := func(names ...string) *v1.PersistentVolume {
		pv := provisionedIn("pv", 1, "")
		req := &pv.Spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0]
		req.Key, req.Values = "host", names
		return pv
	}
	for name, test := range map[string]struct {
		pv      *v1.PersistentVolume
		madeFor *v1.Node
		want    []site
	}{
		"on a node":                 {pv: onHosts("a1"), madeFor: a2, want: []site{a1.Labels}},
		"on two nodes":              {pv: onHosts("a1", "b1"), madeFor: a1, want: []site{a1.Labels, b1.Labels}},
		"on a node that is gone":    {pv: onHosts("gone"), want: []site{{"host": "gone"}}},
		"in a zone":                 {pv: provisionedIn("pv", 1, "a"), want: []site{{"zone": "a", "region": "r"}}},
		"in a zone, for a node":     {pv: provisionedIn("pv", 1, "a"), madeFor: a2, want: []site{a2.Labels}},
		"in two zones":              {pv: provisionedIn("pv", 1, "a", "b"), madeFor: b1, want: []site{{"zone": "a", "region": "r"}, b1.Labels}},
		"anywhere, made for a node": {pv: provisionedIn("pv", 1), madeFor: b1, want: []site{b1.Labels}},
		"anywhere":                  {pv: provisionedIn("pv", 1), want: []site{{}}},
	} {
		if diff := cmp.Diff(test.want, Sites(test.pv, test.madeFor, fleet)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
