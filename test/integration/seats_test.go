package integration

import (
	"testing"

	"berth.dev/berth/test/sandbox"
	"berth.dev/berth/test/sandbox/kubelet"
)

func TestARestartingMemberKeepsItsSeat(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.statefulSet("db", 3, parallel, oneANode, gated)
	w.ungateAll("db", 3)
	home := w.nodeOf(w.awaitRunning("db", 3)[1])
	w.pod("other", oneANode)
	w.awaitRefused("other", "Insufficient cpu")

	w.deletePod("db-1")
	w.awaitRefused("other", "seat")
	w.ungate("db-1")
	w.wantOn(w.awaitPod("db-1"), home)
}

// seatBlocksOther leaves db-2 without a pod, and the pod other waiting for its node, which it returns.
func (w *world) seatBlocksOther() string {
	w.t.Helper()
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.statefulSet("db", 3, parallel, oneANode)
	home := w.nodeOf(w.awaitRunning("db", 3)[2])
	w.pod("other", oneANode)
	w.awaitRefused("other", "Insufficient cpu")
	w.denyCreation("db-2")
	w.deletePod("db-2")
	w.awaitFirstRefusal("other", "seat")
	return home
}

func TestTheEndOfASeatWakesThePodThatItBlocked(t *testing.T) {
	for name, end := range map[string]func(*world){
		"scale-down":     func(w *world) { w.scale("db", 2) },
		"claim deletion": func(w *world) { w.deleteClaim("data-db-2") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newQuietWorld(t)
			home := w.seatBlocksOther()
			w.wantRefusedAgain("other", "seat")
			end(w)
			w.wantOn(w.awaitPod("other"), home)
		})
	}
}

func TestASeatExpires(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	w.startBerth(sandbox.BerthOptions{Config: `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - {name: BerthPlacement, args: {seatTimeout: 5s}}
`})
	// No second cycle is provoked, since the seat could end before it.
	home := w.seatBlocksOther()
	w.wantOn(w.awaitPod("other"), home)
}

func TestASeatYieldsToHigherPriority(t *testing.T) {
	w := newWorld(t)
	home := w.seatBlocksOther()
	w.wantRefusedAgain("other", "seat")
	members := w.podsOf("db")
	w.pod("urgent", oneANode, outranking)
	w.wantOn(w.awaitPod("urgent"), home)
	w.wantUnevicted(2, members...)
}

func TestPlannedSeatsYieldToPriorityAndEndWithAScaleDown(t *testing.T) {
	for name, scarce := range scarcities {
		t.Run(name, func(t *testing.T) {
			w := newQuietWorld(t)
			w.addZones(zones{"a": 1, "b": 1, "c": 1})
			w.statefulSet("db", 3, scarce, annotated(kubelet.HoldAnnotation, kubelet.HoldUnready))
			w.awaitBound("data-db-0")
			w.pod("urgent", scarce, outranking)
			w.awaitPod("urgent")
			w.pod("other", scarce)
			wantReason := map[string]string{"CPU": "seat", "disk": "60Gi needed"}[name]
			w.awaitRefused("other", wantReason)

			w.scale("db", 1)
			w.awaitPod("other")
		})
	}
}
