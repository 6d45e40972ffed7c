package integration

import (
	"fmt"
	"strings"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
)

// customKind is an operator's resource. No operator runs: a test creates what the operator would, in its order.
type customKind struct{ group, version, kind, plural string }

const minimalCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  names: {kind: %[3]s, plural: %[4]s}
  scope: Namespaced
  versions:
    - name: %[2]s
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// crdTurn keeps worlds from creating the same CRD at once.
var crdTurn sync.Mutex

// installCRD may be called again for a kind that is installed.
func (w *world) installCRD(k customKind) {
	w.t.Helper()
	crdTurn.Lock()
	defer crdTurn.Unlock()
	w.must(w.Apply(w.ctx, "", fmt.Appendf(nil, minimalCRD, k.group, k.version, k.kind, k.plural)))
}

// applyCustom creates or replaces an object. Its labels and spec are the insides of YAML's braces.
func (w *world) applyCustom(k customKind, name, labels, spec string) error {
	return w.Apply(w.ctx, w.namespace, fmt.Appendf(nil,
		"{apiVersion: %s/%s, kind: %s, metadata: {name: %s, labels: {%s}}, spec: {%s}}",
		k.group, k.version, k.kind, name, labels, spec))
}

// declare applies an operator's resource, after its CRD.
func (w *world) declare(k customKind, name, labels, spec string) {
	w.t.Helper()
	w.installCRD(k)
	w.must(w.applyCustom(k, name, labels, spec))
}

var policyKind = customKind{group: "berth.dev", version: "v1alpha1", kind: "PlacementPolicy", plural: "placementpolicies"}

func (w *world) applyPolicy(name, spec string) {
	w.t.Helper()
	w.must(w.applyCustom(policyKind, name, "", spec))
}

// withLabels sets labels that are written "a=b c=d".
func withLabels(text string) option {
	return func(l *workload) {
		for pair := range strings.FieldsSeq(text) {
			key, value, _ := strings.Cut(pair, "=")
			labelled(key, value)(l)
		}
	}
}

// mountingClaims mounts claims that an operator makes itself, in place of the workload's own.
func mountingClaims(claims ...string) option {
	return func(l *workload) {
		l.sizes = nil
		for i, claim := range claims {
			l.Spec.Volumes = append(l.Spec.Volumes, corev1.Volume{Name: volumeName(i), VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
			}})
		}
	}
}

// labelledClaims creates local claims of 1Gi.
func (w *world) labelledClaims(labels option, names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.createClaim(&corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: w.newWorkload([]option{labels}).Labels},
			Spec:       w.claimSpec(local, "1Gi"),
		})
	}
}

// startJob creates a Job and returns its pod.
func (w *world) startJob(name string, options ...option) *corev1.Pod {
	w.t.Helper()
	_, err := w.Client.BatchV1().Jobs(w.namespace).Create(w.ctx, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       batchv1.JobSpec{Template: w.newWorkload(append(options, runToCompletion)).PodTemplateSpec},
	}, metav1.CreateOptions{})
	w.must(err)
	w.eventually("Job "+name+" has a pod", func() bool { return len(w.podsOf(name)) > 0 })
	return w.podsOf(name)[0]
}

func (w *world) awaitSucceeded(pod *corev1.Pod) *corev1.Pod {
	w.t.Helper()
	return w.awaitPodThat(pod.Name, "has succeeded", func(pod *corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded
	})
}

// addRoomForTwo adds two nodes that hold one volume of 1Gi each. Under start: All, whether a group's first pod is
// placed there shows which size Berth takes the group to have.
func (w *world) addRoomForTwo() {
	w.t.Helper()
	w.addNodes(node{name: "a1", zone: "a", disk: "1Gi"}, node{name: "b1", zone: "b", disk: "1Gi"})
	w.awaitPublished(local, "1Gi")
}

// temptingZoneA adds three zones, and returns a preference for the one that has a node for every member.
func (w *world) temptingZoneA() option {
	w.t.Helper()
	w.addZones(zones{"a": 4, "b": 2, "c": 2})
	return preferring(w.nodesIn("a")...)
}

func (w *world) countWarnings(reason string) int {
	return len(observe.Only(w.warnings(), func(event *corev1.Event) bool { return event.Reason == reason }))
}
