package integration

import (
	"fmt"
	"testing"
)

// Above 100 eligible nodes Berth screens nodes by their free room, scores a few, and explains a refusal itself.
func TestALargeClusterIsSearchedToTheLastNode(t *testing.T) {
	w := newQuietWorld(t)
	var nodes []node
	for i := range 105 {
		nodes = append(nodes, node{name: fmt.Sprint("n", i), zone: string("abc"[i%3]), disk: "10Gi"})
	}
	nodes[99].disk, nodes[100].disk, nodes[101].disk = "100Gi", "100Gi", "30Gi"
	w.addNodes(nodes...)
	w.awaitPublished(local, "30Gi")

	w.statefulSet("fond", 1, preferring("n77"))
	w.wantOn(w.awaitPod("fond-0"), "n77")

	w.statefulSet("db", 3, volumes("40Gi", "20Gi"))
	w.awaitRefused("db-2", "60Gi needed, 30Gi at best", "already holds 1 of 3 members", "add room in zone "+w.name("c"))
	w.addNodes(node{name: "roomy", zone: "c"})
	w.wantOn(w.awaitPod("db-2"), "roomy")

	w.statefulSet("huge", 3, volumes(), cpu("1000"))
	w.awaitRefused("huge-0", "106 Insufficient cpu")
	w.wantNoFailedProvisioning()
}

func TestALargeClusterGivesNumbersAndWakesWhenItsRoomiestNodeIsCordoned(t *testing.T) {
	w := newQuietWorld(t)
	nodes := []node{{name: "cordoned", zone: "a", disk: "30Gi"}}
	for i := range 101 {
		nodes = append(nodes, node{name: fmt.Sprint("n", i), zone: "a", disk: noDisk})
	}
	w.addNodes(nodes...)
	w.awaitPublished(local, "30Gi")
	w.cordon("cordoned")

	w.statefulSet("db", 1, volumes("40Gi"))
	w.awaitRefused("db-0", "40Gi needed")
	w.addLocalPool(local, "n7", "50Gi")
	w.wantOn(w.awaitPod("db-0"), "n7")
}
