package integration

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// aMoveGetsANodeAndKeepsIt is a case of TestUnderClusterAutoscaler.
func aMoveGetsANodeAndKeepsIt(w *world) {
	isProtected := func(n *corev1.Node) bool { return n.Annotations[scaleDownDisabled] == "true" }
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.statefulSet("db", 3)
	old := w.awaitRunning("db", 3)[1]
	allow := w.denyCreation("db-1")
	w.consentTo("db", "allow: OnRequest, settle: 0s")
	w.askToMove("buys", "pod: db-1")

	// The member's own node has room for the stand-in, and its own zone is the only one that the caps leave.
	s := w.newScaler(1, "a", "b", "c")
	w.eventually("a node is ordered", func() bool {
		s.scaleUp()
		return len(s.ordered) > 0
	})
	bought := s.ordered[0]
	s.ordered = nil
	w.addNodes(bought)
	w.awaitMovePhase("buys", berth.MoveRebuilding, "")
	w.awaitPlaceholder("db-1", bought.name)
	w.awaitNodeThat(bought.name, "is protected", isProtected)
	w.eventually("the stand-in is gone", func() bool {
		return !slices.ContainsFunc(w.berthsPods("stand-in"), func(standIn *corev1.Pod) bool {
			return standIn.Annotations["berth.dev/stands-in-for"] == w.namespace+"/db-1"
		})
	})
	s.scaleUp()
	if len(s.bought) != 1 || bought.zone != w.zoneOf(old) {
		w.t.Errorf("the nodes %v were bought, want one in zone %s", s.bought, w.zoneOf(old))
	}

	// Only the kept volume can be why the mark comes back.
	left := w.nodeOf(old)
	w.updateNode(left, func(n *corev1.Node) { n.Annotations = map[string]string{"wiped": "true"} })
	w.awaitNodeThat(left, "is protected again", func(n *corev1.Node) bool { return n.Annotations["wiped"] != "" && isProtected(n) })

	allow()
	w.awaitMovePhase("buys", berth.MoveSucceeded, "")
	w.wantOn(w.awaitPod("db-1"), bought.name)
	w.awaitNoPlaceholder()
	w.consentTo("db", "allow: OnRequest, settle: 0s, keepOldVolume: 0s")
	w.awaitNodeThat(left, "is released", func(n *corev1.Node) bool { return !isProtected(n) })
}

func TestTheDefaultSchedulerLeavesAMovesRoomAloneUntilItIsUndone(t *testing.T) {
	w := newMovingWorld(t)
	old, _ := w.runMovable(cpu("5"))
	allow := w.denyCreation("db-1")
	w.consentTo("db", "allow: OnRequest, settle: 0s")
	w.askToMove("holds", "pod: db-1")
	to := w.short(w.awaitMovePhase("holds", berth.MoveRebuilding, "").Status.To)
	w.awaitPlaceholder("db-1", to)

	w.pod("rival", forDefault, cpu("5"), confinedTo(to))
	w.awaitFirstRefusal("rival", "Insufficient cpu")

	w.askToUndo("holds")
	w.awaitPodThat("rival", "has the room", func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
	allow()
	w.awaitMovePhase("holds", berth.MoveUndone, "")
	w.wantOn(w.awaitRunning("db", 3)[1], w.nodeOf(old))
	w.awaitNoPlaceholder()
}
