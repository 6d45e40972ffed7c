package problem

import (
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
)

func TestAWarningsRemedyIsWhatTheGroupLacks(t *testing.T) {
	t.Parallel()
	for cluster, c := range map[string]struct {
		zones []string
		node  int
		want  string
	}{
		"three zones": {zones: []string{"a", "b", "c", "a"}, node: 3, want: "db-2); once another zone can take it, replace a member there"},
		"two zones":   {zones: []string{"a", "b", "a"}, node: 2, want: "db-2); add nodes in 1 more zone, and then replace a member there"},
		"one zone":    {zones: []string{"a", "a", "a"}, node: 2, want: "add nodes in 2 more zones, and then replace 2 members there"},
		"two nodes":   {zones: []string{"", ""}, node: 0, want: "db-2); add 1 more node, and then replace a member there"},
	} {
		p, _ := third(c.zones, "", nil)
		if got := p.Warning(c.node); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", cluster, got, c.want)
		}
	}
}

func TestOpenDomainsAreTheWidestWithoutACappedPart(t *testing.T) {
	t.Parallel()
	for want, zones := range map[string][]string{
		"zone c, zone d":    {"a", "b", "c", "d", "a"},
		"anywhere":          {"a", "a", "a"},
		"rack r3 of zone a": {"a/r1", "a/r2", "a/r3", "a/r1"},
	} {
		p, ranking := third(zones, "", nil)
		var got []string
		for _, domain := range p.OpenDomains(ranking) {
			if domain.IsRoot() {
				got = append(got, "anywhere")
			} else {
				got = append(got, p.Survival.Tree.Describe(domain))
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%v: got %q, want %q", zones, got, want)
		}
	}
}

func TestTheOnlyRegionIsNeverBlamed(t *testing.T) {
	t.Parallel()
	p, ranking := third([]string{"west/a/", "west/b/", "west/a/"}, v1.LabelTopologyZone, nil)
	levels := p.Survival.Tree.Levels
	if p.Divides(slices.Index(levels, v1.LabelTopologyRegion)) || !p.Divides(slices.Index(levels, v1.LabelTopologyZone)) {
		t.Error("want the zones to have a cap worth showing, and the region none")
	}
	if got := p.Cap(ranking.Why(2)).Domain; got != "zone a" {
		t.Errorf("node 2 is refused for %q, want zone a", got)
	}
}
