package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/internal/observe"
)

func TestAbsentMemberKeepsItsNode(t *testing.T) {
	t.Parallel()
	for name, withoutPod := range map[string]bool{"it has no pod": true, "its pod is pending": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 2})
			// A node has room for one member, so a newcomer there would lock the absent one out.
			w.statefulSet("db", 3, parallel, gated, cpu("5"))
			w.ungateAll("db", 3)
			home := w.nodeOf(w.awaitRunning("db", 3)[1])

			w.scale("db", 4)
			w.updatePod("db-3", preferring(home))
			allow := func() {}
			if withoutPod {
				allow = w.denyCreation("db-1")
			}
			w.deletePod("db-1")
			w.ungate("db-3")
			if w.nodeOf(w.awaitPod("db-3")) == home {
				t.Fatalf("the newcomer took %s, where the absent member's volume is", home)
			}

			allow()
			w.ungate("db-1")
			w.wantOn(w.awaitPod("db-1"), home)
		})
	}
}

func TestClaimHoldsItsDomainAfterAFailedBind(t *testing.T) {
	t.Parallel()
	for _, storage := range []string{local, zonal} {
		t.Run(storage, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 3, "b": 1, "c": 1})
			allow := w.denyBinding("db-0")
			w.statefulSet("db", 3, parallel, gated, class(storage), preferring(w.nodesIn("a")...))

			w.ungate("db-0")
			w.awaitBound("data-db-0")
			w.awaitPodThat("db-0", "has failed to bind", func(pod *corev1.Pod) bool {
				return strings.Contains(observe.WhyWaiting(pod), injectedFault)
			})
			for _, sibling := range []string{"db-1", "db-2"} {
				w.ungate(sibling)
				w.awaitPod(sibling)
			}

			allow()
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
		})
	}
}

func TestSetGrowsWhileOneZoneHasNoPods(t *testing.T) {
	t.Parallel()
	for name, newcomersFirst := range map[string]bool{"newcomers are placed first": true, "all at once": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 3, "b": 3, "c": 3})
			w.statefulSet("db", 6, parallel, gated, class(zonal))
			w.ungateAll("db", 6)
			members := w.awaitRunning("db", 6)
			w.wantSpread(members, byZone, 2, 2, 2)

			away := observe.Only(members, func(pod *corev1.Pod) bool { return w.zoneOf(pod) == "a" })
			for _, pod := range away {
				w.deletePod(pod.Name)
			}
			w.scale("db", 8)
			for _, newcomer := range []string{"db-6", "db-7"} {
				w.ungate(newcomer, preferring(w.nodesIn("a")...))
				if newcomersFirst {
					w.awaitPod(newcomer)
				}
			}
			for _, pod := range away {
				w.ungate(pod.Name)
			}
			w.wantSpread(w.awaitRunning("db", 8), byZone, 3, 3, 2)
		})
	}
}

func TestMembersReturnToAnUnsafeLayout(t *testing.T) {
	t.Parallel()
	for _, storage := range []string{local, zonal} {
		for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
			t.Run(fmt.Sprint(storage, order), func(t *testing.T) {
				w := newWorld(t)
				w.addZones(zones{"a": 2, "b": 1, "c": 1})
				w.addData("db", storage, "a1", "a2", "b1")
				w.statefulSet("db", 3, parallel, gated, class(storage))
				for _, i := range order {
					w.ungate(ordinal("db", i))
					w.awaitPod(ordinal("db", i))
				}
				w.wantSpread(w.awaitRunning("db", 3), byZone, 2, 1)
				w.awaitWarning("db", placementDegraded, "holds 2 of 3 members")
			})
		}
	}
}

// strandMember runs three members and deletes the first one's pod, whose successor is gated. It returns its node.
func strandMember(w *world) (home string) {
	w.t.Helper()
	w.addZones(zones{"a": 2, "b": 2, "c": 2})
	w.statefulSet("db", 3, parallel, gated)
	w.ungateAll("db", 3)
	home = w.nodeOf(w.awaitRunning("db", 3)[0])
	w.deletePod("db-0")
	return home
}

func TestPinnedMemberSaysThatItsNodeIsGone(t *testing.T) {
	w := newWorld(t)
	home := strandMember(w)
	w.removeNode(home)
	w.ungate("db-0")
	w.awaitRefused("db-0", "data-db-0", w.name(home), "no longer exists")
}

func TestPinnedMemberSaysWhatKeepsItFromItsNode(t *testing.T) {
	t.Parallel()
	for phrase, obstruct := range map[string]func(*world, string) func(){
		"cordoned":         (*world).cordon,
		"Insufficient cpu": (*world).fill,
	} {
		t.Run(phrase, func(t *testing.T) {
			w := newQuietWorld(t)
			home := strandMember(w)
			remedy := obstruct(w, home)
			w.ungate("db-0")
			w.awaitRefused("db-0", "data-db-0", w.name(home), phrase)

			remedy()
			w.wantOn(w.awaitPod("db-0"), home)
		})
	}
}
