package integration

import (
	"testing"

	"berth.dev/berth/test/sandbox"
)

// Every test of waiting rests on this, and this on what the plugins retry a pod for. Without a later cycle, a passing
// refusal would count as waiting. A cycle that was left pending could place a pod that a test means an event to wake.
func TestTheHarnessProvokesALaterCycleAndLeavesNonePending(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	w.addZones(zones{"a": 1})
	w.pod("wide", cpu("100"))
	w.pod("deep", volumes("1Ti"))
	w.statefulSet("db", 1, cpu("100"))
	w.awaitPodThat("db-0", "exists", exists)
	// Berth starts last, so that no event of the set-up is still on its way to it. At this verbosity it logs each refusal.
	w.startBerth(sandbox.BerthOptions{Flags: []string{"--v=2"}})
	w.awaitFirstOutcome("", 0, 3)
	w.awaitBerthAtRest()

	for pod, reason := range map[string]string{"wide": "Insufficient cpu", "deep": "1Ti needed", "db-0": "Insufficient cpu"} {
		cycles := func() int { return w.awaitLogged("Unable to schedule pod", w.namespace+"/"+pod) }
		before := cycles()
		w.wantRefusedAgain(pod, reason)
		provoked := cycles()
		if provoked == before {
			t.Errorf("pod %s had no later cycle", pod)
		}
		w.awaitBerthAtRest()
		if late := cycles() - provoked; late > 0 {
			t.Errorf("pod %s had %d cycles after the harness had moved on", pod, late)
		}
	}
}
