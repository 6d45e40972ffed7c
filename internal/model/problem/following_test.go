package problem

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
)

func TestAWarningAsksOnlyForARestartIfTheVolumeCanFollow(t *testing.T) {
	t.Parallel()
	for volume, c := range map[string]struct {
		reach *topology.NodeSet
		want  []string
	}{
		"local": {reach: topology.SetOf(0), want: []string{"node can take it, replace a member there", "then replace a member there"}},
		"zonal": {reach: topology.SetOf(0, 2), want: []string{"node can take it, restart a member there", "then replace a member there"}},
	} {
		p, _ := third([]string{"a", "b", "a"}, "", nil)
		p.Database.Subject.Pin = group.Pin{Claim: &v1.PersistentVolumeClaim{}, Nodes: c.reach}
		got := p.Warning(0)
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%s: got %q, want %q", volume, got, want)
			}
		}
	}
}

func TestALocalVolumeElsewhereCannotLeaveADomain(t *testing.T) {
	t.Parallel()
	p, _ := third([]string{"a", "b", "a"}, "", nil)
	p.Database.Subject.Pin = group.Pin{Claim: &v1.PersistentVolumeClaim{}, Nodes: topology.SetOf(1)}
	if zoneA := p.Survival.Tree.Leaf(0).Parent; p.dataCanLeave(zoneA) {
		t.Error("a restart is advised for zone a, on the strength of a volume in zone b")
	}
}
