package group_test

import (
	"strings"
	"testing"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/recognise"
)

func TestOnlyTheVotesThatPerconaLeavesAreCounted(t *testing.T) {
	const voters, data = 0, 1
	const both = 1<<voters | 1<<data
	for name, c := range map[string]struct {
		mongods, hidden, arbiters int32
		declared                  []recognise.Declared
		// leaving adds the pod of a mongod that a scale-down removes.
		leaving bool
		// wantWithout are the data nodes that have no vote.
		wantWithout string
	}{
		"three":                  {mongods: 3},
		"two and an arbiter":     {mongods: 2, arbiters: 1},
		"three and a hidden one": {mongods: 3, hidden: 1, wantWithout: "db-2"},
		"three and two hidden":   {mongods: 3, hidden: 2},
		"three and an arbiter":   {mongods: 3, arbiters: 1, wantWithout: "db-2"},
		"more hidden than not":   {mongods: 2, hidden: 4, wantWithout: "db-1"},
		"seven":                  {mongods: 7},
		"eight":                  {mongods: 8, wantWithout: "db-7"},
		"nine":                   {mongods: 9, wantWithout: "db-7 db-8"},
		"seven and two hidden":   {mongods: 7, hidden: 2, wantWithout: "db-5 db-6"},
		"a fourth that leaves":   {mongods: 3, leaving: true},
		"a fourth still to come": {mongods: 3, declared: []recognise.Declared{{Groups: both, Count: 4}}, wantWithout: "?"},
		"a voter outside":        {mongods: 3, declared: []recognise.Declared{{Groups: both, Count: 3, Outside: 1}}, wantWithout: "db-2"},
		"one outside, no vote":   {mongods: 3, declared: []recognise.Declared{{Groups: both, Count: 3}, {Groups: 1 << data, Outside: 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore(t)
			s.declare(c.declared...)
			mongods := s.set("db", mongo("mongod"), c.mongods)
			s.set("db-hidden", mongo("hidden"), c.hidden)
			s.set("db-arbiter", mongo("arbiter"), c.arbiters)
			if c.leaving {
				s.podOf(mongods, "3").Spec.NodeName = "a1"
			}
			var without []string
			for _, m := range s.resolve(s.podOf(mongods, "0")).Members {
				switch {
				case m.Groups != 1<<data:
				case group.Unnamed(m.Name):
					without = append(without, "?")
				default:
					without = append(without, m.Name)
				}
			}
			if got := strings.Join(without, " "); got != c.wantWithout {
				t.Errorf("%q have no vote, want %q", got, c.wantWithout)
			}
		})
	}
}
