package verdict_test

import (
	"slices"
	"testing"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/verdict"
	"berth.dev/berth/internal/source/snapshot"
)

// The model may not import package snapshot, so both spell out the names of resources. This holds them equal.
func TestEachUnreadResourceIsNamed(t *testing.T) {
	for _, resource := range []string{
		snapshot.Nodes, snapshot.Pods, snapshot.Claims, snapshot.Volumes, snapshot.StatefulSets, snapshot.Classes, snapshot.Policies,
	} {
		t.Run(resource, func(t *testing.T) {
			w := world.New("a", "b", "c")
			w.Set("db", 0, 1, 2)
			w.Missing = map[string]string{resource: "forbidden"}
			g := judge(t, w, audit.Options{}).Groups[0]
			if g.Verdict != verdict.Unknown || !slices.Equal(g.Missing, []string{resource}) {
				t.Errorf("got %s with %q missing, want Unknown with only %s", g.Verdict, g.Missing, resource)
			}
		})
	}
}

func TestNeedsAreUnknownOnlyWithoutTheOperatorsResource(t *testing.T) {
	const clusters = "clusters.postgresql.cnpg.io"
	for name, tc := range map[string]struct {
		declared bool
		missing  map[string]string
		want     bool
	}{
		"it was read":                   {declared: true},
		"another resource was not":      {declared: true, missing: map[string]string{snapshot.Policies: "forbidden"}},
		"it may not be listed":          {missing: map[string]string{clusters: "forbidden"}, want: true},
		"it owns the pods, and is gone": {want: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New("a", "b", "c")
			w.Instances(0, 1, 2)
			w.Missing = tc.missing
			if tc.declared {
				w.Declare(t, "instances: 3")
			}
			g := judge(t, w, audit.Options{}).Groups[0]
			if g.NeedsUnknown != tc.want || slices.Contains(g.Missing, clusters) != tc.want {
				t.Errorf("got NeedsUnknown %t with %q missing, want %t", g.NeedsUnknown, g.Missing, tc.want)
			}
		})
	}
}
