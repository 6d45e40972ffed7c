//go:build unix

package integration

import (
	"syscall"
	"testing"

	"berth.dev/berth/test/sandbox"
)

// pause stops a replica where it is, as a frozen machine would.
func (w *world) pause(replica *sandbox.Scheduler) (resume func()) {
	w.t.Helper()
	w.must(syscall.Kill(replica.PID(), syscall.SIGSTOP))
	return func() { w.must(syscall.Kill(replica.PID(), syscall.SIGCONT)) }
}

func (w *world) awaitLeading(replica *sandbox.Scheduler) {
	w.t.Helper()
	w.eventually("the replica leads", func() bool {
		metrics, err := replica.Metrics(w.ctx)
		return err == nil && leads(metrics)
	})
}

func TestALeaderThatWasPausedPastItsLeaseWritesNothing(t *testing.T) {
	const groups = 20
	w := newPrivateWorld(t, sandbox.Options{})
	w.addZones(zones{"a": 2, "b": 2, "c": 2})
	small := []option{parallel, cpu("10m")}
	spy := w.startProxy()
	old, err := w.StartBerth(w.ctx, sandbox.BerthOptions{LeaderElect: true, Flags: []string{
		spy.flag, "--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4s", "--leader-elect-retry-period=500ms",
	}})
	w.must(err)
	w.statefulSet("before", 1, small...)
	w.awaitRunning("before", 1)
	w.startBerth(sandbox.BerthOptions{LeaderElect: true, Flags: []string{"--leader-elect-retry-period=500ms"}})

	resume := w.pause(old)
	w.awaitLeading(w.berth)
	underLease := len(spy.written())
	for i := range groups {
		w.statefulSet(ordinal("db", i), 3, small...)
	}
	resume()

	w.eventually("the old leader exits", func() bool { return !old.Running() })
	if stale := spy.written()[underLease:]; underLease == 0 || len(stale) > 0 {
		t.Errorf("the old leader wrote %d times under its lease, and then %q", underLease, stale)
	}
	for i := range groups {
		w.wantSpread(w.awaitRunning(ordinal("db", i), 3), byZone, 1, 1, 1)
	}
}
