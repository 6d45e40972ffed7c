package allowance

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestHowManySeatsANamespaceGets(t *testing.T) {
	t.Parallel()
	cpu := Room{"cpu": 1}
	for name, c := range map[string]struct {
		seat, spare Room
		held, want  int
	}{
		"the floor, in a full cluster":        {seat: cpu, spare: Room{"cpu": 0}, want: Floor},
		"the rest of the floor":               {seat: cpu, spare: Room{"cpu": 0}, held: 6, want: 2},
		"half of what is free":                {seat: cpu, spare: Room{"cpu": 60}, want: 30},
		"less, for what it has":               {seat: cpu, spare: Room{"cpu": 40}, held: 20, want: 10},
		"by the scarcest resource":            {seat: Room{"cpu": 1, "disk": 10}, spare: Room{"cpu": 60, "disk": 200}, want: 10},
		"whatever it does not ask for":        {seat: Room{"cpu": 1, "gpu": 0}, spare: Room{"cpu": 60, "gpu": -1}, want: 30},
		"whatever has no figure, such as NFS": {seat: Room{"cpu": 1, "nfs": 10}, spare: Room{"cpu": 60}, want: 30},
	} {
		a := New(slices.Repeat([]Room{c.seat}, c.held), func() Room { return c.spare })
		got := 0
		for a.Take(c.seat) {
			got++
		}
		if got != c.want {
			t.Errorf("%s: it gets %d seats, want %d", name, got, c.want)
		}
	}
}

func TestNoNumberOfPlansTakesMoreThanItLeaves(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		free := random.Int64N(500)
		var held []Room
		var kept int64
		for range 50 {
			a := New(held, func() Room { return Room{"cpu": free} })
			freeAfter := free
			for range random.IntN(MaxAhead) {
				size := 1 + random.Int64N(8)
				want := len(held) < Floor || kept+size <= freeAfter-size
				if got := a.Take(Room{"cpu": size}); got != want {
					t.Fatalf("seed %d: a seat of %d beside %d kept and %d free: granted = %t", seed, size, kept, freeAfter, got)
				}
				if want {
					held = append(held, Room{"cpu": size})
					kept += size
					freeAfter -= size
				}
			}
			free = freeAfter
		}
	}
}
