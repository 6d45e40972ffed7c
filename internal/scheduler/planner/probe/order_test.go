package probe_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/planner/probe"
)

var softTaint = []v1.Taint{{Key: "busy", Effect: v1.TaintEffectPreferNoSchedule}}

// randomFleet probes the first of five members, on nodes of random zones, racks, taints and loads. A sibling is running,
// so the nodes differ in rank too.
func randomFleet(t *testing.T, seed uint64, size int) (*rig.Rig, *probing) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	paths := make([]string, size)
	for i := range paths {
		paths[i] = fmt.Sprintf("z%d/r%d", random.IntN(3), random.IntN(4))
	}
	nodes := fixture.Nodes(paths...)
	for _, node := range nodes {
		if random.IntN(5) == 0 {
			node.Spec.Taints = softTaint
		}
	}
	set := fixture.StatefulSet("db", 5, "1")
	r := rig.Start(t, rig.Config{Nodes: nodes, Objects: []runtime.Object{set}})
	r.RunMember(set, 1, nodes[0].Name)
	for _, node := range nodes[1:] {
		// Few distinct loads make many ties, and the largest leave no room.
		r.Run(fixture.Pod("load-"+node.Name, fmt.Sprint(500*random.IntN(9), "m")), node.Name)
	}
	p := begin(t, r, r.AddMember(set, 0))
	p.query.First = true
	return r, p
}

func TestTheShortlistAndTheRestAreInTheOrderOfAFullSort(t *testing.T) {
	t.Parallel()
	for seed, size := range []int{probe.Shortlist - 1, probe.Shortlist + 1, probe.Shortlist + 2, 100, 400, 1000} {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			t.Parallel()
			_, p := randomFleet(t, uint64(seed), size)
			got := p.subject.Ordered(p.query)
			if len(got) < size/3 {
				t.Fatalf("only %d nodes are in order, which proves little", len(got))
			}
			if diff := cmp.Diff(p.subject.FullySorted(p.query), got); diff != "" {
				t.Errorf("(-sorted +ordered):\n%s", diff)
			}
		})
	}
}

func TestScreeningALargeFleetLosesNoNodeThatFitsAndCountsEachOtherOnce(t *testing.T) {
	t.Parallel()
	r, p := randomFleet(t, 1, 400)
	var fit []int
	full := 0
	ranks := map[int]uint64{}
	for node, rank := range p.query.Ranking.Allowed() {
		ranks[node] = rank
		if p.subject.Filter(r.Context(), node).IsSuccess() {
			fit = append(fit, node)
		} else {
			full++
		}
	}

	got := p.choices(r)
	if diff := cmp.Diff(slices.Sorted(slices.Values(fit)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("(-nodes that pass the filters +choices):\n%s", diff)
	}
	if diff := cmp.Diff(refusal.Tally{refusal.SummaryOfLack(v1.ResourceCPU): full}, p.query.Tally); diff != "" {
		t.Errorf("tally (-want +got):\n%s", diff)
	}
	for i := 1; i < len(got); i++ {
		if ranks[got[i]] < ranks[got[i-1]] {
			t.Fatalf("node %d comes after node %d, although the survival rule ranks it higher", got[i], got[i-1])
		}
	}
}

func TestTheBestOfALargeFleetCostsFewFilters(t *testing.T) {
	t.Parallel()
	r, p := randomFleet(t, 2, 400)
	if _, found := p.subject.Best(r.Context(), p.query); !found {
		t.Fatal("no node was found")
	}
	if work := p.prober.Work(); work > probe.Shortlist {
		t.Errorf("the filters ran on %d nodes, want at most %d", work, probe.Shortlist)
	}
}

func TestAPodsPreferencesComeBeforeANodesLoad(t *testing.T) {
	t.Parallel()
	const empty, loaded, preferred, tainted = 0, 1, 2, 3
	nodes := fixture.Nodes("a", "a", "a", "a")
	nodes[tainted].Spec.Taints = softTaint
	set := fixture.StatefulSet("db", 1, "1")
	set.Spec.Template.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []v1.PreferredSchedulingTerm{{
			Weight:     1,
			Preference: fixture.OnNodes(nodes[preferred].Name).NodeSelectorTerms[0],
		}},
	}}
	r := rig.Start(t, rig.Config{Nodes: nodes, Objects: []runtime.Object{set}})
	r.Run(fixture.Pod("small", "1"), nodes[loaded].Name)
	r.Run(fixture.Pod("large", "3"), nodes[preferred].Name)
	p := begin(t, r, r.AddMember(set, 0))

	want := []int{preferred, empty, loaded, tainted}
	if diff := cmp.Diff(want, p.subject.Ordered(p.query)); diff != "" {
		t.Errorf("the cheap guess (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(want, p.choices(r)); diff != "" {
		t.Errorf("after scoring (-want +got):\n%s", diff)
	}
}
