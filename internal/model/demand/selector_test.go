package demand

import (
	"fmt"
	"math/rand/v2"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"berth.dev/berth/internal/model/topology"
)

const (
	zone = v1.LabelTopologyZone
	rack = "topology.kubernetes.io/rack"
)

func meets(t *testing.T, selector Selector, labels map[string]string) bool {
	t.Helper()
	affinity := selector.Affinity()
	if affinity == nil {
		return true
	}
	compiled, err := nodeaffinity.NewNodeSelector(affinity)
	if err != nil {
		t.Fatal(err)
	}
	return compiled.Match(&v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
}

func TestAllOfIsMetExactlyWhereEachIs(t *testing.T) {
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		selectors := make([]Selector, 1+rng.IntN(3))
		for i := range selectors {
			selectors[i] = make(Selector, rng.IntN(4))
			for j := range selectors[i] {
				for range rng.IntN(3) {
					requirement := []func(string, ...string) v1.NodeSelectorRequirement{In, NotIn}[rng.IntN(2)]
					key := []string{zone, rack}[rng.IntN(2)]
					selectors[i][j] = append(selectors[i][j], requirement(key, fmt.Sprint(rng.IntN(3)), fmt.Sprint(rng.IntN(3))))
				}
			}
		}
		for n := range 16 {
			labels := map[string]string{zone: fmt.Sprint(n / 4), rack: fmt.Sprint(n % 4)}
			want := true
			for _, selector := range selectors {
				want = want && meets(t, selector, labels)
			}
			if got := meets(t, AllOf(selectors...), labels); got != want {
				t.Fatalf("seed %d: %v meets all of %v: got %t, want %t", seed, labels, selectors, got, want)
			}
		}
	}
}

func TestANewNodeIsNoneThatATermNames(t *testing.T) {
	type terms = []v1.NodeSelectorTerm
	host := v1.LabelHostname
	for name, c := range map[string]struct {
		terms terms
		want  string
	}{
		"a host":          {terms: terms{{MatchExpressions: Term{In(host, "x"), In(zone, "a")}}}, want: "nowhere"},
		"a name":          {terms: terms{{MatchFields: Term{In(metav1.ObjectNameField, "x")}}}, want: "nowhere"},
		"an empty term":   {terms: terms{{}}, want: "nowhere"},
		"any other host":  {terms: terms{{MatchExpressions: Term{NotIn(host, "x")}}}, want: ""},
		"a host or zone":  {terms: terms{{MatchExpressions: Term{In(host, "x")}}, {MatchExpressions: Term{In(zone, "a")}}}, want: "in zone a"},
		"a zone, less it": {terms: terms{{MatchExpressions: Term{NotIn(host, "x"), In(zone, "a", "b")}}}, want: "in zone a or b"},
	} {
		selector := ForNewNode(&v1.NodeSelector{NodeSelectorTerms: c.terms}, topology.NewFleet(nil).NamesNode)
		got := selector.Where()
		if len(selector) == 0 {
			got = "nowhere"
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhere(t *testing.T) {
	for want, selector := range map[string]Selector{
		"":                      {{In(zone, "a")}, nil},
		"outside zones a and b": {{NotIn(zone, "a", "b")}},
		"in zone c":             {{NotIn(zone, "a", "b"), In(zone, "b", "c")}},
		"in zone a, in rack r2 or outside zone a": {{In(zone, "a"), In(rack, "r2")}, {NotIn(zone, "a")}},
	} {
		if got := selector.Where(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
