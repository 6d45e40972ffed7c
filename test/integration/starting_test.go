package integration

import (
	"fmt"
	"testing"

	"berth.dev/berth/test/internal/observe"
)

func TestNoVolumeUntilAQuorumFits(t *testing.T) {
	for name, c := range map[string]struct {
		policy             option
		before, afterThird int // The pods that wait.
	}{
		"Parallel":     {policy: parallel, before: 5, afterThird: 2},
		"OrderedReady": {policy: orderedReady, before: 1, afterThird: 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 1, "b": 1})
			w.statefulSet("db", 5, c.policy, oneANode)
			w.awaitOutcome("db", 0, c.before)
			w.awaitRefused("db-0", "needs room for 3 of its 5 members", "has it for 2", "start: Any")
			w.wantNoVolumes("db")

			w.addZones(zones{"c": 1})
			_, waiting := w.awaitOutcome("db", 3, c.afterThird)
			for _, pod := range waiting {
				w.wantNoVolume(pod)
			}
			w.addNodes(node{name: "a2", zone: "a"}, node{name: "b2", zone: "b"})
			w.wantSpread(w.awaitRunning("db", 5), byZone, 2, 2, 1)
		})
	}
}

func TestAGroupThatDoesNotFitHoldsUpNobody(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1})
	w.statefulSet("large", 5, parallel, oneANode, volumes("80Gi"))
	w.awaitOutcome("large", 0, 5)
	w.statefulSet("small", 2, parallel, oneANode, volumes("80Gi"))
	w.awaitRunning("small", 2)
}

var rivals = []string{"db-w", "db-x", "db-y", "db-z"}

// scarcities each leave room for one member a node.
var scarcities = map[string]option{"CPU": oneANode, "disk": volumes("60Gi")}

func (w *world) wantTwoRivalsWhole(waiting int) {
	w.t.Helper()
	w.awaitOutcome("db", 6, waiting)
	for _, set := range rivals {
		if running := observe.Only(w.podsOf(set), observe.IsReady); len(running) > 0 {
			w.wantSpread(running, byZone, 1, 1, 1)
		} else {
			w.wantNoVolumes(set)
		}
	}
	w.wantNoFailedProvisioning()
}

func TestInterleavedGroupsDoNotSplitTheRoom(t *testing.T) {
	for name, scarce := range scarcities {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 2})
			for _, set := range rivals {
				w.statefulSet(set, 3, parallel, gated, scarce)
			}
			for i := range 3 {
				for _, set := range rivals {
					w.ungate(ordinal(set, i))
				}
			}
			w.wantTwoRivalsWhole(6)
		})
		t.Run(name+" with bare pods", func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 2})
			for i := range 3 {
				for _, set := range rivals {
					w.pod(ordinal(set, i), memberOf(set, 3), volumes("1Gi"), scarce)
				}
			}
			w.wantTwoRivalsWhole(6)
		})
	}
}

func TestOrderedGroupsDoNotSplitTheRoom(t *testing.T) {
	for name, scarce := range scarcities {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 2})
			for _, set := range rivals {
				w.statefulSet(set, 3, scarce)
			}
			w.wantTwoRivalsWhole(2)
		})
	}
}

func TestAnOldMemberDoesNotWaitForANewOne(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.startOnlyWhole()
	w.statefulSet("db", 3, parallel, oneANode)
	home := w.nodeOf(w.awaitRunning("db", 3)[1])
	w.scale("db", 4)
	w.awaitRefused("db-3", "Insufficient cpu")

	w.deletePod("db-1")
	w.wantOn(w.awaitPod("db-1"), home)
	w.wantNoVolume(w.awaitRefused("db-3", "Insufficient cpu"))
}

// The first member prefers a1, which is the only place for the last.
func TestUnlikeMembersGetThePlacesThatAGreedyPassWouldMiss(t *testing.T) {
	for name, last := range map[string][]option{
		"CPU":      {cpu("6")},
		"disk":     {volumes("50Gi")},
		"affinity": {cpu("3"), confinedTo("a1", "b1")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addNodes(node{name: "a1", zone: "a"},
				node{name: "b1", zone: "b", disk: "20Gi"}, node{name: "c1", zone: "c", disk: "20Gi"})
			w.occupy("b1", cpu("6"))
			w.occupy("c1", cpu("4"))
			w.pod("db-2", append([]option{memberOf("db", 3), volumes("1Gi"), gated}, last...)...)
			w.numberedPods("db", 2, memberOf("db", 3), volumes("1Gi"), gated, preferring("a1"))
			w.ungateAll("db", 3)
			w.wantOn(w.awaitRunning("db", 3)[2], "a1")
		})
	}
}

func TestBeyondTheSearchBoundAGroupWaits(t *testing.T) {
	const nodes = 8
	w := newWorld(t)
	w.addZones(zones{"a": nodes})
	w.startOnlyWhole()
	// Nine need a node each, and the small one hides that from a count of the room.
	const members = nodes + 2
	for i := range members - 1 {
		w.pod(ordinal("db", i), memberOf("db", members), gated, cpu(fmt.Sprint(5000+i, "m")))
	}
	w.pod(ordinal("db", members-1), memberOf("db", members), cpu("100m"))
	w.ungateAll("db", members-1)
	w.awaitFirstRefusal("db-0", "has it for 9", "search limit", "start: Any")
	w.awaitWarning("db", "PlanAbandoned", "creates no volume")

	w.addNodes(node{name: "another", zone: "a"})
	w.awaitRunning("db", members)
}
