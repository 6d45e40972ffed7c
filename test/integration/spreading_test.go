package integration

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestUnevenZonesGetEvenShares(t *testing.T) {
	t.Parallel()
	for name, policy := range podPolicies {
		for size, want := range map[int32][]int{3: {1, 1, 1}, 5: {2, 2, 1}} {
			t.Run(fmt.Sprintf("%s set of %d", name, size), func(t *testing.T) {
				w := newWorld(t)
				w.addZones(zones{"a": 8, "b": 2, "c": 2})
				w.statefulSet("db", size, policy)
				w.wantSpread(w.awaitRunning("db", int(size)), byZone, want...)
			})
		}
	}
}

func TestShrinkingStaysSafeWhateverTheOrderOfArrival(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		class string
		seed  uint64
		// oneByOne places each member before the next arrives.
		oneByOne bool
	}{
		"local volumes one by one": {class: local, seed: 1, oneByOne: true},
		"zonal volumes one by one": {class: zonal, seed: 2, oneByOne: true},
		"local volumes in a burst": {class: local, seed: 3},
		"zonal volumes in a burst": {class: zonal, seed: 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 4, "b": 4, "c": 4})
			w.statefulSet("db", 12, parallel, gated, class(tc.class))
			for _, i := range rand.New(rand.NewPCG(tc.seed, 0)).Perm(12) {
				w.ungate(ordinal("db", i))
				if tc.oneByOne {
					w.awaitPod(ordinal("db", i))
				}
			}
			w.wantSpread(w.awaitRunning("db", 12), byZone, 4, 4, 4)

			w.scale("db", 6)
			w.wantSpread(w.awaitRunning("db", 6), byZone, 2, 2, 2)
			w.scale("db", 3)
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
		})
	}
}

func TestCordonedNodeLeavesNoVoterOut(t *testing.T) {
	t.Parallel()
	for name, policy := range podPolicies {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 1})
			w.cordon("a2")
			w.statefulSet("db", 5, policy)
			w.wantSpread(w.awaitRunning("db", 5), byZone, 2, 2, 1)
		})
	}
}

func TestVoterWaitsForItsZone(t *testing.T) {
	t.Parallel()
	for name, policy := range podPolicies {
		t.Run(name, func(t *testing.T) {
			w := newQuietWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 2})
			w.fill("c1")
			w.fill("c2")
			w.statefulSet("db", 3, policy)

			_, waiting := w.awaitOutcome("db", 2, 1)
			third := w.awaitRefused(waiting[0].Name, "already holds 1 of 3 members", "add room in zone "+w.name("c"))
			w.wantNoVolume(third)

			w.addNodes(node{name: "c3", zone: "c"})
			w.wantOn(w.awaitPod(third.Name), "c3")
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
		})
	}
}

func TestRacksOfOneNameInTwoZonesAreTwoRacks(t *testing.T) {
	t.Parallel()
	for name, policy := range podPolicies {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for _, zone := range []string{"a", "b", "c"} {
				w.addNodes(node{name: zone + "1", zone: zone, rack: "r1"}, node{name: zone + "2", zone: zone, rack: "r2"})
			}
			for i := range 8 {
				w.addNodes(node{name: ordinal("extra", i), zone: "a", rack: "r1"})
			}
			w.statefulSet("db", 6, policy, preferring(w.nodesIn("a")...))
			w.wantSpread(w.awaitRunning("db", 6), byRack, 1, 1, 1, 1, 1, 1)
		})
	}
}

func TestRegionCapDoesNotCostZoneSafety(t *testing.T) {
	t.Parallel()
	for name, policy := range podPolicies {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for zone, region := range map[string]string{"a": "east", "b": "west", "c": "west", "d": "west"} {
				w.addNodes(node{name: zone + "1", region: region, zone: zone}, node{name: zone + "2", region: region, zone: zone})
			}
			w.statefulSet("db", 4, policy)
			w.wantSpread(w.awaitRunning("db", 4), byZone, 1, 1, 1, 1)
		})
	}
}
