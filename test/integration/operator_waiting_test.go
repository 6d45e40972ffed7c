package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/sandbox/kubelet"
)

// joinWaitsForZoneC runs two of three instances, and returns the pod of the third one's Job, which waits for a cordoned zone.
func (w *world) joinWaitsForZoneC() (join *corev1.Pod, uncordon func()) {
	w.t.Helper()
	w.addZones(zones{"a": 2, "b": 2, "c": 1})
	uncordon = w.cordon("c1")
	for _, name := range []string{"db-1", "db-2"} {
		w.cnpgInstance(name)
		w.awaitPod(name)
	}
	w.labelledClaims(cnpgLabels("db-3"), "db-3")
	join = w.startJob("db-3-join", cnpgLabels("db-3"), mountingClaims("db-3"), annotated(kubelet.HoldAnnotation, kubelet.HoldRunning))
	w.awaitRefused(join.Name, "already holds")
	return join, uncordon
}

func TestAJobThatFreezesItsOperatorIsPlacedWhenAnInstanceGoesMissing(t *testing.T) {
	w := newWorld(t)
	w.declareSynchronous(3)
	join, _ := w.joinWaitsForZoneC()
	w.wantPlugin(0, []string{"explain", "db-3", "-n", w.namespace}, "stands for that member", "uncordon")
	w.wantPlugin(1, []string{"audit", "-n", w.namespace}, "zone "+w.name("c")+" is cordoned", "wait for zone "+w.name("c"))
	primary, standby := w.awaitPod("db-1"), w.awaitPod("db-2")

	w.deletePod("db-2")

	w.wantSpread([]*corev1.Pod{primary, standby, w.awaitPod(join.Name)}, byNode, 1, 1, 1)
	w.awaitWarning(join.Name, placementDegraded, "db-2 cannot get a pod while this one is Pending", "will not survive the loss of zone")
}

func TestSurviveHoldsThoughTheOperatorIsFrozen(t *testing.T) {
	w := newWorld(t)
	w.declareSynchronous(3)
	w.applyPolicy("db", "survive: topology.kubernetes.io/zone")
	join, _ := w.joinWaitsForZoneC()

	w.deletePod("db-2")

	w.awaitWarning(join.Name, "HoldsUpMembers", "db-2 cannot get a pod", "enforcement: Preferred")
	w.wantNoVolume(w.wantRefusedAgain(join.Name, "already holds"))
	w.wantPlugin(0, []string{"explain", "db-2", "-n", w.namespace}, "absent", "before a node is found for "+join.Name)
	w.applyPolicy("outage", "enforcement: Preferred")
	w.awaitPod(join.Name)
}

func TestAnInstanceThatIsPlacedInAnOutageIsReportedThoughOneCopyIsEnough(t *testing.T) {
	w := newWorld(t)
	w.declare(cnpgCluster, "db", "", "instances: 3")
	join, uncordon := w.joinWaitsForZoneC()

	w.applyPolicy("outage", "enforcement: Preferred")

	w.awaitWarning(join.Name, placementDegraded, "already held 1 of 3", "replace db-3")
	w.updatePod(join.Name, annotated(kubelet.HoldAnnotation, ""))
	w.awaitSucceeded(join)
	w.pod("db-3", cnpgLabels("db-3"), mountingClaims("db-3"))
	w.awaitPod("db-3")
	uncordon()
	w.wantPlugin(0, []string{"audit", "-n", w.namespace}, "holds 2 of 3, more than its share", "move db-3 to zone "+w.name("c"))
}

func TestAnOrderedSetIsNotKeptBelowItsQuorumByAMemberThatWaits(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.statefulSet("db", 3, orderedReady)
	w.cordon(w.nodeOf(w.awaitRunning("db", 3)[0]))
	w.deleteClaim("data-db-0")
	w.deletePod("db-0")
	w.awaitRefused("db-0", "already holds")

	w.deletePod("db-2")

	w.wantSpread(w.awaitRunning("db", 3), byZone, 2, 1)
	w.awaitWarning("db-0", placementDegraded, "db-2 cannot get a pod")
}
