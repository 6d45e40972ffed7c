package integration

import (
	"os"
	"strings"
	"testing"

	"berth.dev/berth/internal/kube/compat"
	"berth.dev/berth/test/internal/build"
	"berth.dev/berth/test/sandbox"
)

func TestAnOlderServerIsEmulated(t *testing.T) {
	if os.Getenv(build.ControlPlaneVariable) != "" {
		t.Skip("the control plane is of another release, and every other test runs against that")
	}
	t.Parallel()
	for back := range uint(2) {
		release := compat.Newest().SubtractMinor(back + 1).String()
		t.Run(release, func(t *testing.T) {
			flags := []string{"--emulated-version=" + release}
			w := newPrivateWorld(t, sandbox.Options{APIServerFlags: flags, ControllerManagerFlags: flags, StockSchedulerFlags: flags})
			w.startBerth(sandbox.BerthOptions{})
			w.addZones(zones{"a": 2, "b": 1, "c": 1})
			w.statefulSet("db", 3, parallel)
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
			log, err := os.ReadFile(w.berth.LogPath())
			w.must(err)
			if !strings.Contains(string(log), `emulatedVersion="[`+release+`]"`) {
				t.Errorf("the log does not say that it emulates %s:\n%s", release, w.berth.LogTail())
			}
		})
	}
}
