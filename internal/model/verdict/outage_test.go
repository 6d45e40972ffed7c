package verdict_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/verdict"
)

func stop(w *world.World, nodes ...int) {
	for _, node := range nodes {
		w.Nodes[node].Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionUnknown}}
	}
}

func TestVerdictsInAndAfterAnOutage(t *testing.T) {
	// Nodes 0 and 1 are in zone a, 2 in b, and 3 and 4 in c.
	for name, tc := range map[string]struct {
		spec string
		at   []int
		down []int
		// absent is how many of the last instances have no pod.
		absent      int
		want        verdict.Verdict
		wantRemarks string
		wantAdvice  string
	}{
		"a member is on a dead node": {
			spec: synchronous(3, "number: 1"), at: []int{0, 2, 3}, down: []int{3, 4}, want: verdict.Safe, wantRemarks: "zone c is down",
		},
		"its pod is gone": {
			spec: synchronous(3, "number: 1"), at: []int{0, 2, 3}, down: []int{3, 4}, absent: 1,
			want: verdict.AtRisk, wantRemarks: "zone c is down", wantAdvice: "wait for zone c, which db-2 needs",
		},
		"only its own node is dead": {
			spec: synchronous(3, "number: 1"), at: []int{0, 2, 3}, down: []int{3}, absent: 1,
			want: verdict.AtRisk, wantRemarks: "node n0003 is down", wantAdvice: "wait for node n0003, which db-2 needs",
		},
		"new members would fit elsewhere, but for the caps": {
			spec: "instances: 3", at: []int{0, world.Pending, world.Pending}, down: []int{3, 4},
			want: verdict.AtRisk, wantRemarks: "zone c is down", wantAdvice: "start db-1 in zone b; wait for zone c, which db-2 needs",
		},
		"it was rebuilt, and the zone is still dead": {
			spec: synchronous(3, "number: 1"), at: []int{0, 2, 1}, down: []int{3, 4},
			want: verdict.AtRisk, wantRemarks: "zone c is down", wantAdvice: "wait for zone c, and only then move db-2 to zone c",
		},
		"the zone is back": {
			spec: synchronous(3, "number: 1"), at: []int{0, 2, 1},
			want: verdict.AtRisk, wantRemarks: "zone a holds 2 of 3", wantAdvice: "move db-2 to zone c",
		},
		"the zone is back, and one copy is enough": {
			spec: "instances: 3", at: []int{0, 2, 1},
			want: verdict.Safe, wantRemarks: "zone a holds 2 of 3, more than its share; to spread it, move db-2 to zone c",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := world.New("a", "a", "b", "c", "c")
			w.Declare(t, tc.spec)
			w.Instances(tc.at...)
			w.Pods = w.Pods[:len(w.Pods)-tc.absent]
			stop(w, tc.down...)

			g := judge(t, w, audit.Options{}).Groups[0]

			if g.Verdict != tc.want || !strings.Contains(g.Remarks(), tc.wantRemarks) || g.Advice() != tc.wantAdvice {
				t.Errorf("got %s (%s) and %q, want %s (%s) and %q", g.Verdict, g.Remarks(), g.Advice(), tc.want, tc.wantRemarks, tc.wantAdvice)
			}
		})
	}
}

func TestNoAdviceLeadsToADeadZoneOrBeyondTheCaps(t *testing.T) {
	zones := []string{"a", "a", "b", "b", "c", "c"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := world.New(zones...)
		size := 3 + 2*random.IntN(2)
		w.Declare(t, fmt.Sprint("instances: ", size))
		at := slices.Repeat([]int{world.Pending}, size)
		at[0] = random.IntN(len(zones))
		w.Instances(at...)
		dead := random.IntN(3)
		stop(w, 2*dead, 2*dead+1)

		held := map[string]int{zones[at[0]]: 1}
		for _, move := range judge(t, w, audit.Options{}).Groups[0].Moves {
			zone := move.To.Labels[v1.LabelTopologyZone]
			held[zone]++
			if waits := move.Action == verdict.ActionWait; waits != (zone == zones[2*dead]) {
				t.Errorf("seed %d: %s to zone %s, with zone %s dead", seed, move.Action, zone, zones[2*dead])
			}
		}
		if held["a"]+held["b"]+held["c"] != size || max(held["a"], held["b"], held["c"]) > size/2 {
			t.Errorf("seed %d: the advice leads to %v, for %d members", seed, held, size)
		}
	}
}
