package verdict_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestVerdictsWhileTheLastInstanceBootstraps(t *testing.T) {
	survive := func(w *world.World) { w.Policy(berth.Placement{Survive: v1.LabelTopologyZone}) }
	for name, tc := range map[string]struct {
		nodes  []string
		at     []int
		size   int
		change func(*world.World)
		want   verdict.Verdict
		// wantText is part of the reason or of the advice.
		wantText string
	}{
		"the second of two":            {nodes: []string{"a", "b"}, at: []int{0, 1}, size: 2, want: verdict.Unknown, wantText: "a copy on db-1"},
		"the second of two, by policy": {nodes: []string{"a", "b"}, at: []int{0, 1}, size: 2, change: survive, want: verdict.Unknown},
		"the first of three": {
			nodes: []string{"a", "b", "c"}, at: []int{0}, size: 3, want: verdict.Unknown, wantText: "bootstrapping",
		},
		"the first of three, by policy": {nodes: []string{"a", "b", "c"}, at: []int{0}, size: 3, change: survive, want: verdict.Unknown},
		"the third beside two copies":   {nodes: []string{"a", "b", "c"}, at: []int{0, 1, 2}, size: 3, want: verdict.Safe},
		"the only one":                  {nodes: []string{"a", "b"}, at: []int{0}, size: 1, want: verdict.Limited},
		"in the primary's zone": {
			nodes: []string{"a", "a", "b"}, at: []int{0, 1}, size: 2, want: verdict.AtRisk, wantText: "move db-1 to zone b",
		},
		"under a policy that one zone cannot meet": {
			nodes: []string{"a", "a"}, at: []int{0}, size: 2, change: survive, want: verdict.AtRisk,
		},
		"after its Job has failed": {
			nodes: []string{"a", "b"}, at: []int{0, 1}, size: 2, want: verdict.AtRisk, wantText: "start db-1",
			change: func(w *world.World) { w.Pods[1].Status.Phase = v1.PodFailed },
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New(tc.nodes...)
			w.Declare(t, fmt.Sprint("instances: ", tc.size))
			copies := len(tc.at) - 1
			w.Instances(tc.at...)[copies].Labels["cnpg.io/jobRole"] = "join"
			if tc.change != nil {
				tc.change(w)
			}
			g := judge(t, w, audit.Options{}).Groups[0]
			text := g.Reason + "; " + g.Advice()
			if g.Verdict != tc.want || g.Ready != copies || !strings.Contains(text, tc.wantText) {
				t.Errorf("got %s (%s) with %d ready, want %s (%q) with %d", g.Verdict, text, g.Ready, tc.want, tc.wantText, copies)
			}
		})
	}
}

func TestBootstrappingMembersMatchBruteForce(t *testing.T) {
	eachTrial(t, func(seed uint64, random *rand.Rand, c *trial) {
		filling := random.IntN(len(c.at))
		if c.at[filling] == world.Pending {
			return // TestAClusterIsNoRiskAtAnyStepOfItsBootstrap has those.
		}
		c.pods[filling].Labels[batchv1.JobNameLabel] = "fill"
		copies := slices.Clone(c.at)
		copies[filling] = world.Pending
		lost := c.Nodes[random.IntN(len(c.Nodes))]
		g := c.run(t, verdict.Loss{Nodes: []string{lost.Name}}).Groups[0]

		want := c.verdict()
		if want != verdict.AtRisk && c.survived(copies) < c.survived(c.at) {
			want = verdict.Unknown
		}
		if g.Verdict != want {
			t.Errorf("seed %d: got %s (%s), want %s", seed, g.Verdict, g.Reason, want)
		}
		for _, l := range g.Levels {
			survives := c.survives(copies, slices.Index(levelKeys, l.Key))
			if (l.Outcome == survival.Survives) != survives {
				t.Errorf("seed %d: %s is %s, want survival to be %t", seed, l.Key, l.Outcome, survives)
			}
		}
		c.pods[filling].Status.Conditions = nil
		wantLoss := c.effect(func(node *v1.Node) bool { return node == lost })
		if *g.AfterLoss != wantLoss {
			t.Errorf("seed %d: without %s, got %v, want %v", seed, lost.Name, *g.AfterLoss, wantLoss)
		}
	})
}
