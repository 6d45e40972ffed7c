package differential

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
)

var seeds = flag.Int("seeds", 200, "how many random clusters each test tries")

// dice makes the choices of one seed.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// forSeeds runs a case for each seed. A case returns its outcomes. Each wanted outcome must occur, or the clusters have
// become too one-sided to prove anything.
func forSeeds(t *testing.T, wanted []string, run func(*testing.T, dice) []string) {
	t.Helper()
	var mu sync.Mutex
	counts := map[string]int{}
	ran := 0
	t.Cleanup(func() {
		t.Log("outcomes:", counts)
		if ran < *seeds {
			return
		}
		for _, outcome := range wanted {
			if counts[outcome] == 0 {
				t.Errorf("none of %d seeds had the outcome %q", ran, outcome)
			}
		}
	})

	// A case mostly waits for its informers to start, so more run at once than t.Parallel would allow.
	const atOnce = 24
	slots := make(chan struct{}, atOnce)
	var cases sync.WaitGroup
	for seed := range *seeds {
		slots <- struct{}{}
		cases.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				outcomes := run(t, dice{Rand: rand.New(rand.NewPCG(uint64(seed), 0))})
				mu.Lock()
				defer mu.Unlock()
				ran++
				for _, outcome := range outcomes {
					counts[outcome]++
				}
			})
		})
	}
	cases.Wait()
}
