package webhook

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestWarningsAboutAPolicyWithoutGroups(t *testing.T) {
	zone := berth.Placement{Survive: v1.LabelTopologyZone}
	for name, tc := range map[string]struct {
		placement   berth.Placement
		nodes, want string
	}{
		"nothing asked":       {berth.Placement{}, "a", ""},
		"three zones":         {zone, "a b c", ""},
		"two zones":           {zone, "a a b", "takes 3 of them, and the cluster has 2"},
		"two zones, any copy": {berth.Placement{Survive: v1.LabelTopologyZone, Quorum: berth.QuorumAnyCopy}, "a b", ""},
		"no zone label":       {zone, "/r1 /r2 /r3", "no node has the label topology.kubernetes.io/zone"},
		"an unknown level":    {berth.Placement{Levels: []berth.LabelKey{"example.com/room"}}, "a b c", "that level is ignored"},
	} {
		t.Run(name, func(t *testing.T) {
			p := policy.Compile(&berth.PlacementPolicy{Spec: berth.PlacementPolicySpec{Placement: tc.placement}})
			got := strings.Join(warnings(p, berth.Placement{}, topology.NewFleet(fixture.Nodes(strings.Fields(tc.nodes)...)), nil), "\n")
			if !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
				t.Errorf("the warnings are %q, want %q", got, tc.want)
			}
		})
	}
}
