package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/sandbox"
)

// A scheduler takes pods in the order in which they were made, so once a later pod runs it has passed the earlier over.
func TestEachSchedulerLeavesTheOthersPodsAlone(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	w.addZones(zones{"a": 1})
	stock := scheduledBy(corev1.DefaultSchedulerName)
	wantUntouched := func(name string) {
		t.Helper()
		pod, err := w.Client.CoreV1().Pods(w.namespace).Get(w.ctx, name, metav1.GetOptions{})
		w.must(err)
		if pod.Spec.NodeName != "" || len(pod.Status.Conditions) > 0 {
			t.Errorf("pod %s has node %q and conditions %v, want neither", name, pod.Spec.NodeName, pod.Status.Conditions)
		}
		w.wantNoVolume(pod)
	}

	w.pod("for-berth", volumes("1Gi"))
	w.pod("later-for-stock", volumes("1Gi"), stock)
	w.awaitPod("later-for-stock")
	wantUntouched("for-berth")

	w.StockScheduler.Stop()
	w.startBerth(sandbox.BerthOptions{})
	w.awaitPod("for-berth")
	w.pod("for-stock", volumes("1Gi"), memberOf("db", 1), stock)
	w.pod("later-for-berth", volumes("1Gi"))
	w.awaitPod("later-for-berth")
	wantUntouched("for-stock")

	w.must(w.StockScheduler.Restart(w.ctx))
	w.awaitPod("for-stock")
}

func TestWithoutConfigOrCRDsBerthTakesItsOwnLease(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{SkipCRDs: true})
	w.startBerth(sandbox.BerthOptions{LeaderElect: true, NoConfig: true})
	w.addZones(zones{"a": 1})
	w.statefulSet("db", 1)
	w.awaitPod("db-0")

	lease, err := w.Client.CoordinationV1().Leases("berth-system").Get(w.ctx, "berth", metav1.GetOptions{})
	w.must(err)
	if holder := lease.Spec.HolderIdentity; holder == nil || *holder == "" {
		t.Error("the lease has no holder")
	}
}

func TestConfigFileIsStrictAndSurvivesARestart(t *testing.T) {
	const config = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: databases
`
	w := newPrivateWorld(t, sandbox.Options{})
	_, err := w.StartBerth(w.ctx, sandbox.BerthOptions{Config: config + "leaderElektion: {}\n"})
	if err == nil || !containsAll(err.Error(), []string{"unknown field", "leaderElektion"}) {
		t.Errorf("starting with a misspelt field gave %v, want the field's name", err)
	}

	w.startBerth(sandbox.BerthOptions{Config: config})
	w.addZones(zones{"a": 1})
	w.pod("before", scheduledBy("databases"))
	w.awaitPod("before")

	w.berth.Kill()
	w.pod("meanwhile", scheduledBy("databases"))
	w.must(w.berth.Restart(w.ctx))
	w.awaitPod("meanwhile")
}
