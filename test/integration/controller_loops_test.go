package integration

import (
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
)

// placeholdersMade counts those that the controller has created for a pod of the world's namespace.
func (w *world) placeholdersMade(pod string) int {
	w.t.Helper()
	log, err := os.ReadFile(w.controller.LogPath())
	w.must(err)
	made := 0
	for line := range strings.Lines(string(log)) {
		if containsAll(line, []string{"Keeping a seat", w.namespace + "/" + pod + `"`}) {
			made++
		}
	}
	return made
}

func TestAnInstanceDrainedSoonAfterItsJobHasOneSeat(t *testing.T) {
	w := newControlledWorld(t)
	w.addZones(zones{"a": 1})
	w.declare(cnpgCluster, "db", "", "instances: 1")
	instance := []option{cnpgLabels("db-1"), mountingClaims("db-1")}
	w.labelledClaims(cnpgLabels("db-1"), "db-1")
	job := w.awaitSucceeded(w.startJob("db-1-initdb", instance...))
	w.awaitPlaceholder(job.Name, "a1")
	w.pod("db-1", instance...)
	w.awaitPod("db-1")
	w.awaitNoPlaceholder()
	madeForJob := w.placeholdersMade(job.Name)

	uncordon := w.cordon("a1")
	w.deletePod("db-1")
	w.awaitPlaceholder("db-1", "a1")
	w.pod("db-1", instance...)
	w.awaitFirstRefusal("db-1", "cordoned")
	uncordon()
	w.awaitPod("db-1")
	w.awaitNoPlaceholder()

	forInstance, forJob := w.placeholdersMade("db-1"), w.placeholdersMade(job.Name)-madeForJob
	if forInstance != 1 || forJob != 0 {
		t.Errorf("the drain made %d placeholders for the instance and %d for its Job, want 1 and 0", forInstance, forJob)
	}
}

func TestAPlaceholderThatIsDeletedAgainAndAgainIsRemadeSlowly(t *testing.T) {
	// The controller allows 20 writes at once, and then one a second.
	const atOnce, rounds = 20, 25
	w := newControlledWorld(t)
	w.addZones(zones{"a": 1})
	w.statefulSet("db", 2, parallel)
	w.awaitRunning("db", 2)
	w.denyCreation("db-0")
	w.denyCreation("db-1")

	began := time.Now()
	w.deletePod("db-0")
	for range rounds {
		old := w.awaitPlaceholder("db-0", "a1")
		w.must(w.Client.CoreV1().Pods(sandbox.BerthNamespace).Delete(w.ctx, old.Name, metav1.DeleteOptions{}))
		w.eventually("the placeholder is gone", func() bool {
			return len(observe.Only(w.placeholders("db-0"), func(pod *corev1.Pod) bool { return pod.UID == old.UID })) == 0
		})
	}
	made := w.placeholdersMade("db-0")
	took := time.Since(began)
	if made < rounds || made > atOnce+int(took.Seconds()) {
		t.Errorf("%d placeholders were made in %s, want at least %d, and at most %d and one a second", made, took, rounds, atOnce)
	}

	w.deletePod("db-1")
	w.awaitPlaceholder("db-1", "a1")
}
