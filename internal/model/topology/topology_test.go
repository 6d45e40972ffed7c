package topology

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/fixture"
)

func TestOnlyWhatLastsMakesANodeIneligible(t *testing.T) {
	t.Parallel()
	nodes := fixture.Nodes("a", "a", "b", "b", "c", "c")
	for i, key := range []string{v1.TaintNodeUnschedulable, "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "db"} {
		nodes[i].Spec.Taints = []v1.Taint{{Key: key, Effect: v1.TaintEffectNoSchedule}}
	}
	nodes[4].Spec.Taints = []v1.Taint{{Key: "spot", Effect: v1.TaintEffectPreferNoSchedule}}
	fleet := NewFleet(nodes)
	zones := func(values ...string) []v1.TopologySelectorTerm {
		return []v1.TopologySelectorTerm{
			{MatchLabelExpressions: []v1.TopologySelectorLabelRequirement{{Key: v1.LabelTopologyZone, Values: values}}},
		}
	}
	tests := map[string]struct {
		spec    v1.PodSpec
		allowed [][]v1.TopologySelectorTerm
		want    []int
	}{
		"only a lasting taint excludes a node": {want: []int{0, 1, 2, 4, 5}},
		"unless it is tolerated": {
			spec: v1.PodSpec{Tolerations: []v1.Toleration{{Key: "db", Operator: v1.TolerationOpExists}}},
			want: []int{0, 1, 2, 3, 4, 5},
		},
		"a node selector":           {spec: v1.PodSpec{NodeSelector: map[string]string{v1.LabelTopologyZone: "c"}}, want: []int{4, 5}},
		"every class must allow it": {allowed: [][]v1.TopologySelectorTerm{zones("a", "b"), zones("b", "c")}, want: []int{2}},
	}
	for name, test := range tests {
		got := slices.Collect(fleet.Eligible(&v1.Pod{Spec: test.spec}, test.allowed).All())
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestMovedIgnoresABadAfternoon(t *testing.T) {
	t.Parallel()
	before := fixture.Nodes("a")[0]
	for key, want := range map[string]bool{v1.TaintNodeNotReady: false, "dedicated": true} {
		after := before.DeepCopy()
		after.Spec.Unschedulable, after.Spec.Taints = true, []v1.Taint{{Key: key, Effect: v1.TaintEffectNoSchedule}}
		if Moved(before, after) != want {
			t.Errorf("taint %s: moved = %t", key, !want)
		}
	}
	if !Moved(before, fixture.Nodes("b")[0]) {
		t.Error("a new zone label is no move")
	}
}

func TestARackIsAWholePath(t *testing.T) {
	t.Parallel()
	tree := NewFleet(fixture.Nodes("a/r1", "b/r1", "", "")).Tree(DefaultLevels())
	if a, b := tree.Leaf(0).At(2), tree.Leaf(1).At(2); a == b || tree.Describe(b) != "rack r1 of zone b" {
		t.Errorf("the racks are %q and %q", tree.Describe(a), tree.Describe(b))
	}
	if zone := tree.Leaf(2).At(1); zone != tree.Leaf(3).At(1) || !zone.Unknown || tree.Leaf(2).Unknown {
		t.Error("the unlabelled nodes should be two known nodes in one unknown zone")
	}
}

func TestNodeSetAgreesWithASlice(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		random := func() []int { return slices.Sorted(slices.Values(rng.Perm(200)[:rng.IntN(40)])) }
		a, b := random(), random()
		want := slices.DeleteFunc(slices.Clone(a), func(node int) bool { return !slices.Contains(b, node) })
		got := SetOf(a...).Intersect(SetOf(b...))
		wrongFirst := len(want) > 0 && got.First() != want[0]
		if !slices.Equal(slices.Collect(got.All()), want) || got.Len() != len(want) || !got.Equal(SetOf(want...)) || wrongFirst {
			t.Fatalf("seed %d: got %v, want %v", seed, slices.Collect(got.All()), want)
		}
	}
}
