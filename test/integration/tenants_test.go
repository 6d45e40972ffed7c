package integration

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// secret is in the name of everything that a neighbour has: its namespace, groups, pods and claims.
const secret = "confidential"

// awaitEvent waits for an event of any type, about a pod, whose message contains a phrase.
func (w *world) awaitEvent(pod, phrase string) {
	w.t.Helper()
	w.eventually("pod "+pod+" has an event with "+phrase, func() bool {
		events, _ := w.events.Events(w.namespace).List(labels.Everything()) // A cache does not fail.
		return slices.ContainsFunc(events, func(e *corev1.Event) bool {
			return e.InvolvedObject.Name == pod && strings.Contains(e.Message, phrase)
		})
	})
}

// wantNoSecret checks every field of the namespace's events and pods.
func (w *world) wantNoSecret() {
	w.t.Helper()
	events, _ := w.events.Events(w.namespace).List(labels.Everything()) // A cache does not fail.
	var readable []any
	for _, event := range events {
		readable = append(readable, event)
	}
	for _, pod := range w.podsOf("") {
		readable = append(readable, pod)
	}
	for _, object := range readable {
		encoded, err := json.Marshal(object)
		w.must(err)
		if strings.Contains(string(encoded), secret) {
			w.t.Errorf("the tenant can read a neighbour's name in %s", encoded)
		}
	}
}

func TestPreemptionDoesNotNameTheNeighbourThatItSpares(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1})
	neighbour := w.inNamespace(secret)
	neighbour.statefulSet(secret, 2, parallel, oneANode)
	neighbour.awaitRunning(secret, 2)

	// A single pod is refused by preemption itself, and a new group by the plan for it.
	w.pod("urgent", oneANode, outranking)
	w.statefulSet("db", 3, oneANode, outranking)
	for _, pod := range []string{"urgent", "db-0"} {
		w.awaitRefused(pod, "below its quorum")
		w.awaitEvent(pod, "below its quorum")
	}
	w.wantNoSecret()
}

// The victim's event is upstream's, which hands the preemptor to the recorder as the related object. The recorder drops it
// only because it comes in a type of no scheme, so a later Kubernetes may let it through.
func TestAVictimDoesNotLearnTheNameOfANeighbourThatPreemptsIt(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1})
	w.occupy("a1")
	w.inNamespace(secret).pod(secret, oneANode, outranking)
	w.awaitEvent("filler-a1", "Preempted")
	w.wantNoSecret()
}

func TestRefusalsForASeatOrForDiskDoNotNameTheNeighbour(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "a1", zone: "a", disk: "2Gi"})
	neighbour := w.inNamespace(secret)
	neighbour.statefulSet(secret, 1, oneANode)
	neighbour.awaitRunning(secret, 1)
	neighbour.denyCreation(secret + "-0")
	neighbour.deletePod(secret + "-0")

	w.pod("wide", oneANode)
	w.pod("deep", volumes("2Gi"))
	w.awaitEvent("wide", "keeps room for a member of a database in another namespace")
	w.awaitEvent("deep", "2Gi needed")
	w.wantNoSecret()
}

func TestARefusalDoesNotNameTheNeighbourThatANodeIsKeptFor(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1})
	neighbour := w.inNamespace(secret)
	w.updateNode("a1", func(node *corev1.Node) {
		taint := corev1.Taint{Key: "tenant", Value: "team." + neighbour.namespace, Effect: corev1.TaintEffectNoSchedule}
		node.Spec.Taints = append(node.Spec.Taints, taint)
	})

	w.statefulSet("db", 1)
	w.awaitEvent("db-0", "the taint tenant")
	w.wantNoSecret()
}
