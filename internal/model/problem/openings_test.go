package problem_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// lastMember returns the problem of the last member of a set, on nodes with some paths. The first member's pod may have a
// node affinity.
func lastMember(t *testing.T, paths []string, nodes []int, firstNeeds *v1.NodeSelector) (*problem.Problem, *survival.Rule) {
	t.Helper()
	w := world.New(paths...)
	pods := w.Set("db", append(slices.Clone(nodes), world.Pending)...)
	pods[0].Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: firstNeeds}}
	index, err := w.Index(world.Recognisers(t))
	if err != nil {
		t.Fatal(err)
	}
	fleet := topology.NewFleet(w.Nodes)
	db := index.Resolve(index.Keys()[0], pods[len(nodes)], fleet)
	p := problem.New(db, policy.Resolve(nil, berth.Placement{}, db.Operator(), nil), fleet, w.Snapshot)
	return p, survival.New(p.Survival)
}

// The oracle adds a node beside each that there is, and asks the survival rule about it.
func TestAnOpeningIsWhereANewHostWouldBeAllowed(t *testing.T) {
	t.Parallel()
	closed := 0
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 0))
		nodes := make([]int, 2+rng.IntN(4))
		zones, racks := 1+rng.IntN(3), rng.IntN(4)
		// There are hosts enough, so one more changes no cap.
		paths := make([]string, len(nodes)+1+rng.IntN(3))
		for i := range paths {
			paths[i] = fmt.Sprint("z", rng.IntN(zones), "/")
			if racks > 0 {
				paths[i] += fmt.Sprint("r", rng.IntN(racks))
			}
		}
		for i := range nodes {
			nodes[i] = i
		}
		p, rule := lastMember(t, paths, nodes, nil)
		selector := p.Openings(rule.Rank(p.Subject)).Selector()

		for _, path := range paths {
			larger, largerRule := lastMember(t, append(slices.Clone(paths), path), nodes, nil)
			want := largerRule.Rank(larger.Subject).Allows(len(paths))
			got := selector.Matcher()(larger.Fleet.Node(len(paths)))
			if got != want {
				t.Fatalf("seed %d: with members on the first %d of %v, a node in %s meets %v: %t", seed, len(nodes), paths, path, selector, got)
			}
			if !want {
				closed++
			}
		}
		for _, r := range slices.Concat(selector...) {
			if r.Key != v1.LabelTopologyZone && r.Operator != v1.NodeSelectorOpIn {
				t.Fatalf("seed %d: Karpenter would make up a value for %v", seed, r)
			}
		}
	}
	if closed < 200 {
		t.Errorf("only %d places were closed", closed)
	}
}

// With two zones, each takes two of three members. The first can use only zone a, so the last place there is its own.
func TestAZoneIsClosedIfASiblingNeedsItsLastPlace(t *testing.T) {
	t.Parallel()
	paths := []string{"a/", "a/", "a/", "b/"}
	firstNeeds := demand.Selector{{demand.In(v1.LabelTopologyZone, "a")}}.Affinity()
	want := demand.Selector{{demand.NotIn(v1.LabelTopologyZone, "a")}}
	for _, takenInA := range []int{0, 1} {
		p, rule := lastMember(t, paths, []int{world.Pending, takenInA}, firstNeeds)
		if got := p.Openings(rule.Rank(p.Subject)).Selector(); !reflect.DeepEqual(got, want) {
			t.Errorf("with a member on node %d, a new node must meet %v, want %v", takenInA, got, want)
		}
	}
}
