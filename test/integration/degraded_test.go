package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTwoZonesRunWithAWarning(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 3, "b": 3})
	w.statefulSet("db", 3)

	members := w.awaitRunning("db", 3)
	w.wantSpread(members, byZone, 2, 1)
	w.wantSpread(members, byNode, 1, 1, 1)
	w.awaitWarning("db", placementDegraded, "will not survive the loss of", "zone")
}

func TestOneUnlabelledNodeRunsWithAWarning(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "laptop"})
	w.statefulSet("db", 3)

	w.awaitRunning("db", 3)
	w.awaitWarning("db", placementDegraded, "will not survive the loss of", "node")
}

func TestNodesWithoutAZoneAreOneDomain(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1})
	w.addNodes(node{name: "x"}, node{name: "y"})
	w.statefulSet("db", 3, preferring("x", "y"))

	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
	w.awaitWarning("db", placementDegraded, corev1.LabelTopologyZone)
}
