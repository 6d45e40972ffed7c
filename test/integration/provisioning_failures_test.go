package integration

import "testing"

func TestMemberLeavesANodeWhereProvisioningFails(t *testing.T) {
	t.Parallel()
	for name, sizes := range map[string][]string{"one claim": {"1Gi"}, "two claims": {"1Gi", "1Gi"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 1, "c": 1})
			w.CSI.FailNode(w.name("a1"))
			w.statefulSet("db", 3, volumes(sizes...), preferring("a1"))

			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
			if w.CSI.Failures(w.name(local)) == 0 {
				t.Error("no member tried the preferred node")
			}
		})
	}
}

func TestOnlyNodeIsTriedAgainAfterItFailed(t *testing.T) {
	w := newQuietWorld(t)
	w.addNodes(node{name: "n"})
	repair := w.CSI.FailNode(w.name("n"))
	w.statefulSet("db", 1)
	w.awaitWarning("data-db-0", "ProvisioningFailed")
	w.awaitFirstRefusal("db-0")

	repair() // Nothing in the API shows this.
	w.awaitPod("db-0")
}
