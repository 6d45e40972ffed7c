package integration

import (
	"testing"

	"berth.dev/berth/test/sandbox"
)

// Every test of waiting rests on this, and this on which events upstream's plugins retry a pod for. Fewer cycles would let
// a passing refusal count as waiting. More could place a pod that a test means an event to wake.
func TestAnEditOfARefusedPodCostsExactlyOneCycle(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	w.addZones(zones{"a": 1})
	w.pod("wide", cpu("100"))
	w.pod("deep", volumes("1Ti"))
	w.statefulSet("db", 1, cpu("100"))
	w.awaitPodThat("db-0", "exists", exists)
	// Berth starts last, so that no event of the set-up is still on its way to it.
	w.startBerth(sandbox.BerthOptions{})
	w.awaitFirstOutcome("", 0, 3)
	w.awaitBerthAtRest()
	refusals := func() float64 {
		scrape, err := w.berth.Metrics(w.ctx)
		w.must(err)
		count, _ := w.metricIn(scrape, `scheduler_schedule_attempts_total{profile="berth",result="unschedulable"}`)
		return count
	}

	for pod, reason := range map[string]string{"wide": "Insufficient cpu", "deep": "1Ti needed", "db-0": "Insufficient cpu"} {
		before := refusals()
		w.wantRefusedAgain(pod, reason)
		if cycles := refusals() - before; cycles != 1 {
			t.Errorf("the edit of pod %s cost %v cycles, want 1", pod, cycles)
		}
	}
}
