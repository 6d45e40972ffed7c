package group

import (
	"math/rand/v2"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

func TestAnOrdinalIsAPlainNumberAtTheEndOfAName(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		prefix  string
		ordinal int
	}{
		"db-0":                    {"db", 0},
		"data-db-12":              {"data-db", 12},
		"7":                       {"", 7},
		"db":                      {"db", noOrdinal},
		"db-":                     {"db-", noOrdinal},
		"db-02":                   {"db-02", noOrdinal},
		"db-+2":                   {"db-+2", noOrdinal},
		"db-2x":                   {"db-2x", noOrdinal},
		"db-99999999999999999999": {"db-99999999999999999999", noOrdinal},
	} {
		prefix, ordinal := splitOrdinal(name)
		if prefix != want.prefix || ordinal != want.ordinal {
			t.Errorf("%q splits into %q and %d, want %+v", name, prefix, ordinal, want)
		}
	}
}

func TestASetAsksForItsReplicasFromItsFirstOrdinal(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spec appsv1.StatefulSetSpec
		want []int
	}{
		"one replica by default": {want: []int{0}},
		"scaled to nothing":      {spec: appsv1.StatefulSetSpec{Replicas: new(int32(0))}},
		"from a later ordinal": {
			spec: appsv1.StatefulSetSpec{Replicas: new(int32(3)), Ordinals: &appsv1.StatefulSetOrdinals{Start: 5}},
			want: []int{5, 6, 7},
		},
	} {
		set := &appsv1.StatefulSet{Spec: test.spec}
		Skip(set, []OrdinalRange{{First: 0, Last: 6}}) // Kubernetes' own set skips nothing, whatever a tenant writes on it.
		if got := OrdinalsOf(set).List(); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestSkippedOrdinalsAgreeWithCountingOneByOne(t *testing.T) {
	t.Parallel()
	const beyond = 80
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		start, replicas := random.IntN(6), random.IntN(8)
		var ranges []OrdinalRange
		for range random.IntN(6) {
			first := random.IntN(16)
			ranges = append(ranges, OrdinalRange{First: first, Last: first + random.IntN(4)})
		}
		var possible []int
		for ordinal := start; ordinal < beyond; ordinal++ {
			if !slices.ContainsFunc(ranges, func(r OrdinalRange) bool { return r.First <= ordinal && ordinal <= r.Last }) {
				possible = append(possible, ordinal)
			}
		}

		set := &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(replicas)), Ordinals: &appsv1.StatefulSetOrdinals{Start: int32(start)},
		}}
		set.APIVersion = KruiseSets.GroupVersion().String()
		Skip(set, ranges)
		got := OrdinalsOf(set)
		if !slices.Equal(got.List(), possible[:replicas]) {
			t.Fatalf("seed %d: %d from %d without %v are %v, want %v", seed, replicas, start, ranges, got.List(), possible[:replicas])
		}
		for ordinal := noOrdinal; ordinal < beyond; ordinal++ {
			want := slices.Index(possible, ordinal)
			position, ever := got.position(ordinal)
			if ever != (want >= 0) || ever && position != want || got.Has(ordinal) != slices.Contains(possible[:replicas], ordinal) {
				t.Fatalf("seed %d: in %+v, ordinal %d is at %d (%t), want %d", seed, got, ordinal, position, ever, want)
			}
		}
	}
}
