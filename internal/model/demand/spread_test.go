package demand

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestShare(t *testing.T) {
	abc := []string{"a", "b", "c"}
	for name, c := range map[string]struct {
		spread   Spread
		waiting  int
		occupied map[string]int
		want     []string
	}{
		"one for each open domain":   {spread: Spread{Open: abc, Cap: 1}, waiting: 3, want: []string{"", "", ""}},
		"no more than are waiting":   {spread: Spread{Open: abc, Cap: 1}, waiting: 1, want: []string{""}},
		"none for a domain now full": {spread: Spread{Open: abc, Cap: 1}, waiting: 3, occupied: map[string]int{"a": 1}, want: []string{"", ""}},
		"one to learn from":          {spread: Spread{Unnamed: 1}, waiting: 5, want: []string{""}},
		"without a count":            {spread: Spread{Open: abc}, waiting: 9, want: []string{"", "", ""}},
		"with assumed domains":       {spread: Spread{Open: abc[:1], Unnamed: 2, Cap: 3}, waiting: 9, want: []string{"", "", ""}},
		"a large group at once": {
			spread: Spread{Open: abc, Cap: 3}, waiting: 6, occupied: map[string]int{"a": 1}, want: []string{"b", "c", "a", "b", "c"},
		},
	} {
		if got := c.spread.Share(c.waiting, c.occupied); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// order plays one round of an autoscaler: it matches stand-ins to the nodes on order, and orders one for each that is left.
func order(rng *rand.Rand, standIns, open, ordered []string) []string {
	unmatched := slices.Clone(ordered)
	var used []string
	for _, held := range standIns {
		fits := func(domain string) bool { return domain == held || (held == "" && !slices.Contains(used, domain)) }
		if i := slices.IndexFunc(unmatched, fits); i >= 0 {
			used = append(used, unmatched[i])
			unmatched = slices.Delete(unmatched, i, i+1)
			continue
		}
		choices := slices.DeleteFunc(slices.Clone(open), func(domain string) bool { return !fits(domain) })
		domain := choices[rng.IntN(len(choices))]
		used = append(used, domain)
		ordered = append(ordered, domain)
	}
	return ordered
}

func TestEveryNodeThatIsOrderedTakesAMemberInWhateverOrderTheyCome(t *testing.T) {
	for seed := range uint64(5000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		domains := []string{"a", "b", "c", "d"}[:2+rng.IntN(3)]
		limit := 1 + rng.IntN(5)
		occupied := map[string]int{}
		room := 0
		for _, domain := range domains {
			occupied[domain] = rng.IntN(limit + 1)
			room += limit - occupied[domain]
		}

		var ordered []string
		for waiting := rng.IntN(room + 1); waiting > 0; waiting-- {
			open := slices.DeleteFunc(slices.Clone(domains), func(domain string) bool { return occupied[domain] == limit })
			standIns := (&Spread{Open: open, Cap: limit}).Share(waiting, occupied)
			ordered = order(rng, standIns, open, ordered)
			if len(ordered) == 0 || len(ordered) > waiting {
				t.Fatalf("seed %d: %d members wait, and nodes are on order in %v", seed, waiting, ordered)
			}
			i := rng.IntN(len(ordered))
			occupied[ordered[i]]++
			if occupied[ordered[i]] > limit {
				t.Fatalf("seed %d: a node has come in %s, which is full", seed, ordered[i])
			}
			ordered = slices.Delete(ordered, i, i+1)
		}
	}
}
