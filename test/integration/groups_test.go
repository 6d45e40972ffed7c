package integration

import "testing"

func TestGroupsDoNotCrossNamespaces(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]option{
		"by StatefulSet": nil,
		"by label":       {labelled(groupLabel, "orders")},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 2})
			// Seen from the other namespace, these would fill zone a and raise the size to five.
			other := w.inNamespace("other")
			other.addData("db", local, "a1", "a1", "a2", "a2", "a2")
			other.statefulSet("db", 5, options...)
			other.awaitRunning("db", 5)

			w.statefulSet("db", 3, options...)
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
		})
	}
}

func TestMalformedSizeHoldsUpOnlyItsOwnPod(t *testing.T) {
	t.Parallel()
	for _, size := range []string{"three", "-3"} {
		t.Run(size, func(t *testing.T) {
			w := newQuietWorld(t)
			w.addZones(zones{"a": 1, "b": 1, "c": 1})
			w.pod("db-0", memberOf("db", 3), volumes("1Gi"), annotated(membersAnnotation, size))
			w.awaitWarning("db-0", "", membersAnnotation)

			w.pod("db-1", memberOf("db", 3), volumes("1Gi"))
			w.pod("db-2", memberOf("db", 3), volumes("1Gi"))
			w.pod("stranger")
			w.awaitPod("stranger")
			w.awaitOutcome("db", 2, 1)
			w.wantNoVolume(w.awaitRefused("db-0", membersAnnotation))

			w.updatePod("db-0", annotated(membersAnnotation, "3"))
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
		})
	}
}
