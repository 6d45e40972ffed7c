package main

import "testing"

// on returns a member with one volume on a node, whose name starts with its zone.
func on(node string, s state) member {
	return member{state: s, place: place{zone: node[:1], node: node}, volumes: 1, claims: 1}
}

func runningOn(nodes ...string) []member {
	members := make([]member, len(nodes))
	for i, node := range nodes {
		members[i] = on(node, running)
	}
	return members
}

func outcomeOf(members ...member) outcome {
	return outcome{
		scheduler: "Stock",
		places:    []place{{"a", "a1"}, {"a", "a2"}, {"b", "b1"}, {"c", "c1"}},
		databases: []database{{name: "db", members: members}},
	}
}

func TestZoneLossAndTotals(t *testing.T) {
	for name, c := range map[string]struct {
		members                 []member
		survives                string
		running, safe, stranded int
	}{
		"1/1/1":                {runningOn("a1", "b1", "c1"), "abc", 3, 1, 0},
		"2/1/0":                {runningOn("a1", "a2", "b1"), "bc", 3, 0, 0},
		"2/2/1":                {runningOn("a1", "a2", "b1", "b1", "c1"), "abc", 5, 1, 0},
		"half is no majority":  {runningOn("a1", "a2", "b1", "c1"), "bc", 4, 0, 0},
		"a volume has no vote": {append(runningOn("a1", "c1"), on("b1", refused)), "b", 2, 0, 1},
		"no quorum":            {append(runningOn("a1"), member{state: refused}, member{state: queued}), "", 1, 0, 1},
		"not started":          {[]member{{state: refused}, {state: queued}, {state: queued}}, "", 0, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			o, survives := outcomeOf(c.members...), ""
			for _, zone := range o.zones() {
				if o.databases[0].survives(zone) {
					survives += zone
				}
			}
			if survives != c.survives {
				t.Errorf("survives the loss of %q, want %q", survives, c.survives)
			}
			want := totals{
				running: c.running, members: len(c.members), safe: c.safe, databases: 1, stranded: c.stranded,
			}
			if got := o.totals(); got != want {
				t.Errorf("totals are %+v, want %+v", got, want)
			}
		})
	}
}

func TestDecidedOnlyOnceTheSchedulerHasAnswered(t *testing.T) {
	for s, want := range map[state]bool{absent: false, starting: false, running: true, refused: true, queued: true} {
		if got := outcomeOf(on("a1", running), member{state: s}).decided(); got != want {
			t.Errorf("with a member in state %d, decided is %t", s, got)
		}
	}
}
