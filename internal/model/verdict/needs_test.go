package verdict_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func synchronous(instances int, settings string) string {
	return fmt.Sprintf("instances: %d, postgresql: {synchronous: {%s}}", instances, settings)
}

func TestVerdictsAndLossesGoByWhatWritesNeed(t *testing.T) {
	for name, tc := range map[string]struct {
		// at are nodes: 0 and 1 are in zone a, 2 and 3 in b, and 4 in c. The first has the primary.
		at     []int
		spec   string
		change func(*world.World)
		want   verdict.Verdict
		// wantText is part of the reason or of the advice, and wantEffect is that of losing zone a.
		wantText   string
		wantEffect verdict.Effect
	}{
		"2+1, asynchronous": {at: []int{0, 1, 2}, spec: "instances: 3", want: verdict.Safe, wantEffect: verdict.Degraded},
		"2+1, synchronous": {
			at: []int{0, 1, 2}, spec: synchronous(3, "number: 1"),
			want: verdict.AtRisk, wantText: "needs 2; move db-1 to zone c", wantEffect: verdict.Down,
		},
		"2+1, whatever a policy says": {
			at: []int{0, 1, 2}, spec: synchronous(3, "number: 1"), want: verdict.AtRisk, wantEffect: verdict.Down,
			change: func(w *world.World) {
				w.Policy(berth.Placement{Quorum: berth.QuorumAnyCopy, Survive: v1.LabelTopologyZone})
			},
		},
		"1+1+1": {at: []int{0, 2, 4}, spec: synchronous(3, "number: 1"), want: verdict.Safe, wantEffect: verdict.Degraded},
		"a pair": {
			at: []int{0, 2}, spec: synchronous(2, "number: 1"),
			want: verdict.Limited, wantText: "synchronous replication needs 2", wantEffect: verdict.Down,
		},
		"more than it has": {at: []int{0, 2}, spec: synchronous(2, "number: 2"), want: verdict.Limited, wantEffect: verdict.AlreadyDown},
		"a standby outside": {
			at: []int{0, 1, 2}, spec: synchronous(3, "number: 1, standbyNamesPre: [far]"),
			want: verdict.Unknown, wantText: "outside", wantEffect: verdict.Doubtful,
		},
		"a failover quorum that loses its primary": {
			at: []int{0, 1, 2, 3, 4}, spec: synchronous(5, "number: 1, failoverQuorum: true"), want: verdict.Limited, wantEffect: verdict.Down,
		},
		"a failover quorum that keeps its primary": {
			at: []int{4, 0, 1, 2, 3}, spec: synchronous(5, "number: 1, failoverQuorum: true"), want: verdict.Limited, wantEffect: verdict.Degraded,
		},
		"a resource that may not be read": {
			at: []int{0, 1, 2}, spec: "instances: 3", want: verdict.Unknown, wantText: "clusters.postgresql.cnpg.io", wantEffect: verdict.Doubtful,
			change: func(w *world.World) {
				w.Others, w.Missing = nil, map[string]string{"clusters.postgresql.cnpg.io": "forbidden"}
			},
		},
		"a resource that a file lacks": {
			at: []int{0, 1, 2}, spec: "instances: 3", want: verdict.Unknown, wantText: "clusters.postgresql.cnpg.io", wantEffect: verdict.Doubtful,
			change: func(w *world.World) {
				w.Others, w.Pods[0].Annotations = nil, map[string]string{berth.AnnotationMembers: "3"}
			},
		},
		"a resource that makes no sense": {
			at: []int{0, 1, 2}, spec: synchronous(3, "number: one"), want: verdict.Unknown, wantEffect: verdict.Doubtful,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New("a", "a", "b", "b", "c")
			w.Declare(t, tc.spec)
			w.Instances(tc.at...)
			if tc.change != nil {
				tc.change(w)
			}
			report := judge(t, w, losingZone("a"))
			g := report.Groups[0]
			text := g.Reason + "; " + g.Advice()
			if g.Verdict != tc.want || !strings.Contains(text, tc.wantText) {
				t.Errorf("got %s (%s), want %s with %q", g.Verdict, text, tc.want, tc.wantText)
			}
			onMap := report.Map.Children[0].Hits[0].Effect
			if g.AfterLoss.Effect != tc.wantEffect || onMap != tc.wantEffect {
				t.Errorf("without zone a it is %s, and %s on the map, want %s", g.AfterLoss.Effect, onMap, tc.wantEffect)
			}
		})
	}
}

func TestSynchronousGroupsMatchBruteForce(t *testing.T) {
	eachTrial(t, func(seed uint64, random *rand.Rand, c *trial) {
		standbys := 1 + random.IntN(len(c.at))
		c.needed = max(c.needed, 1+standbys)
		c.Declare(t, synchronous(len(c.at), fmt.Sprint("number: ", standbys)))
		c.StatefulSets = nil
		for _, pod := range c.pods {
			pod.Labels = map[string]string{"cnpg.io/cluster": "db", "cnpg.io/instanceName": pod.Name}
		}
		zone := c.Nodes[random.IntN(len(c.Nodes))].Labels[v1.LabelTopologyZone]
		g := judge(t, c.World, losingZone(zone)).Groups[0]
		if g.Verdict != c.verdict() {
			t.Errorf("seed %d: got %s (%s), want %s", seed, g.Verdict, g.Reason, c.verdict())
		}
		want := c.effect(func(node *v1.Node) bool { return node.Labels[v1.LabelTopologyZone] == zone })
		if *g.AfterLoss != want {
			t.Errorf("seed %d: without zone %s, got %v, want %v", seed, zone, *g.AfterLoss, want)
		}
	})
}
