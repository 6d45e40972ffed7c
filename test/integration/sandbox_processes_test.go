package integration

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/sandbox"
)

func TestSandboxReportsItsVersionAndMetrics(t *testing.T) {
	w := newStockWorld(t)
	version, err := w.Client.Discovery().ServerVersion()
	w.must(err)
	if !strings.HasPrefix(version.GitVersion, "v1."+version.Minor+".") {
		t.Errorf("the API server is version %s, want a release of Kubernetes", version.GitVersion)
	}
	metrics, err := w.StockScheduler.Metrics(w.ctx)
	w.must(err)
	if !strings.Contains(metrics, `git_version="`+version.GitVersion+`"`) {
		t.Errorf("the scheduler's metrics do not give version %s", version.GitVersion)
	}
}

func TestSandboxSurvivesARestartAndLeavesNothingOnClose(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	w.addZones(zones{"a": 1})
	w.must(w.APIServer.Restart(w.ctx))
	w.statefulSet("db", 1, scheduledBy(corev1.DefaultSchedulerName))
	w.awaitPod("db-0")

	w.must(w.Close())
	for _, process := range w.Processes() {
		if err := syscall.Kill(process.PID(), 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("the process that logged to %s is still there", process.LogPath())
		}
	}
	if _, err := os.Stat(w.Dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("%s is still there", w.Dir)
	}
}
