package refusal

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
)

func TestAFixsWords(t *testing.T) {
	t.Parallel()
	zoneC := []Domain{{Name: "zone c"}}
	for want, steps := range map[string][]Step{
		"on node n1, free 1 cpu and add 2Mi of disk to class local, and run kubectl uncordon n1": {
			{Action: Free, Node: "n1", Resource: v1.ResourceCPU, Amount: 1000},
			{Action: Uncordon, Node: "n1"},
			{Action: AddDisk, Node: "n1", Class: "local", Amount: mebibyte + 1},
		},
		"add room in zone c": {{Action: AddRoom, Count: 1, Domains: zoneC}},
		"add 2 nodes in zone c with 200 cpu free": {
			{Action: AddRoom, Count: 2, Domains: zoneC, Sizes: map[v1.ResourceName]int64{v1.ResourceCPU: 200_000}},
		},
		"add a node that it can use":                                {{Action: AddDomain, Count: 1, Field: v1.LabelHostname}},
		"add a node in each of 2 more racks, with the label rack":   {{Action: AddDomain, Count: 2, Field: "rack"}},
		"to start with fewer, lower minMember in its PodGroup to 2": {CannotStart{Gang: true, Fit: 2}.StartWithFewer("")},

		"to end the wait now, set returnTimeout: 0s in PlacementPolicy db":                           {ReturnAtOnce("db")},
		"to end the wait now, set returnTimeout: 0s in a new PlacementPolicy that selects the group": {ReturnAtOnce("berth-scaffold")},
	} {
		if got := (Fix{Steps: steps}).String(); got != want {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
}

func TestAnEventHasOnlyWholeFixes(t *testing.T) {
	t.Parallel()
	long := Fix{Steps: []Step{{Action: Uncordon, Node: strings.Repeat("n", roomInEvent)}}}
	short := Fix{Steps: []Step{{Action: Uncordon, Node: "n1"}}}
	words := Advice{Nearest: []Place{{Node: "n1", Obstacles: []Obstacle{Cordoned("n1")}}}, Fixes: []Fix{short, long}}.Words()

	const want = "node n1: cordoned. To place it: run kubectl uncordon n1. kubectl berth explain has more ways"
	if words.Message != want || len(words.Fixes) != 2 {
		t.Errorf("got %+v, want both fixes, and the message %q", words, want)
	}
}
