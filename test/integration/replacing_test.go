package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/internal/observe"
)

// loseZoneC removes the node of the member in zone c, with its disk, and returns that member.
func loseZoneC(w *world) *corev1.Pod {
	w.t.Helper()
	members := w.awaitRunning("db", 3)
	inC := observe.Only(members, func(pod *corev1.Pod) bool { return w.zoneOf(pod) == "c" })
	if len(inC) != 1 {
		w.t.Fatalf("zone c holds %d members, want 1", len(inC))
	}
	w.removeNode(w.nodeOf(inC[0]))
	return inC[0]
}

func TestReplacementTakesTheLostMembersZone(t *testing.T) {
	t.Parallel()
	for name, replace := range map[string]func(*world, option){
		"a StatefulSet grows while the old pod is still bound": func(w *world, tempted option) {
			w.statefulSet("db", 3, parallel, tempted)
			loseZoneC(w)
			w.scale("db", 4)
		},
		"a StatefulSet grows while the old pod is pending": func(w *world, tempted option) {
			w.statefulSet("db", 3, parallel, tempted)
			lost := loseZoneC(w)
			w.forceDeletePod(lost.Name)
			w.awaitRefused(lost.Name, "no longer exists")
			w.scale("db", 4)
		},
		"a labelled group of three gets a fourth pod": func(w *world, tempted option) {
			w.numberedPods("db", 3, memberOf("db", 3), volumes("1Gi"), tempted)
			loseZoneC(w)
			w.pod("db-3", memberOf("db", 3), volumes("1Gi"), tempted)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 2})
			replace(w, preferring("a1", "a2", "b1", "b2"))
			if zone := w.zoneOf(w.awaitPod("db-3")); zone != "c" {
				t.Errorf("the replacement is in zone %s, want c", zone)
			}
		})
	}
}

// With both new members in zone c, the replacement would have to join another of the first three.
func TestASetThatGrowsLeavesItsLostMemberRoomInItsZone(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 2, "b": 2, "c": 3})
	w.statefulSet("db", 3, parallel, preferring("c1", "c2", "c3"))
	loseZoneC(w)
	w.scale("db", 5)
	fourth, fifth := w.zoneOf(w.awaitPod("db-3")), w.zoneOf(w.awaitPod("db-4"))
	if fourth == fifth {
		t.Errorf("both new members are in zone %s", fourth)
	}
}
