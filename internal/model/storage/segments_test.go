package storage

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func TestSegmentsFindWhatAScanWould(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		randomLabels := func() map[string]string {
			set := map[string]string{}
			for _, key := range []string{"zone", "rack", "host"} {
				if rng.IntN(2) == 0 {
					set[key] = fmt.Sprint(rng.IntN(2))
				}
			}
			return set
		}
		var segments Segments[int]
		required := map[int]map[string]string{}
		for item := range 20 {
			required[item] = randomLabels()
			segments.Add(required[item], item)
		}
		for _, gone := range rng.Perm(20) {
			node := randomLabels()
			var want []int
			anyHost := false
			for item, set := range required {
				if labels.SelectorFromSet(set).Matches(labels.Set(node)) {
					want = append(want, item)
				}
				anyHost = anyHost || set["host"] != ""
			}
			slices.Sort(want)
			if got := slices.Sorted(segments.Near(node)); !slices.Equal(got, want) {
				t.Fatalf("seed %d: near %v are %v, want %v", seed, node, got, want)
			}
			if got := segments.AnyKey(func(key string) bool { return key == "host" }); got != anyHost {
				t.Fatalf("seed %d: some item requires a host: %t, want %t", seed, got, anyHost)
			}
			segments.Remove(required[gone], gone)
			delete(required, gone)
		}
		if len(segments.byKeys) > 0 {
			t.Fatalf("seed %d: empty segments keep %v", seed, segments.byKeys)
		}
	}
}
