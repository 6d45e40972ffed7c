package integration

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"berth.dev/berth/test/sandbox"
)

// otherSet is the StatefulSet db of another API group. Its controller does not run: a test makes its pods.
type otherSet struct {
	customKind
	// skip has an object skip the ordinals of a JSON list.
	skip func(object *unstructured.Unstructured, list string) error
}

var (
	kruiseSet = otherSet{
		customKind: customKind{group: "apps.kruise.io", version: "v1beta1", kind: "StatefulSet", plural: "statefulsets"},
		skip: func(object *unstructured.Unstructured, list string) error {
			return unstructured.SetNestedField(object.Object, fromJSON(list), "spec", "reserveOrdinals")
		},
	}
	tidbSet = otherSet{
		customKind: customKind{group: "apps.pingcap.com", version: "v1", kind: "StatefulSet", plural: "statefulsets"},
		skip: func(object *unstructured.Unstructured, list string) error {
			return unstructured.SetNestedField(object.Object, list, "metadata", "annotations", "delete-slots")
		},
	}
)

func fromJSON(text string) (value any) {
	_ = json.Unmarshal([]byte(text), &value) // The texts are the test's own.
	return value
}

func (k customKind) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.group, Version: k.version, Resource: k.plural}
}

func (w *world) otherSetManifest(k otherSet, replicas int32, skipped string, options ...option) []byte {
	w.t.Helper()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(w.newStatefulSet("db", replicas, options))
	w.must(err)
	object := &unstructured.Unstructured{Object: content}
	object.SetAPIVersion(k.resource().GroupVersion().String())
	w.must(k.skip(object, skipped))
	manifest, err := json.Marshal(object)
	w.must(err)
	return manifest
}

// applyOtherSet returns a function that makes the set's pod of a name, after its claim.
func (w *world) applyOtherSet(k otherSet, replicas int32, skipped string, options ...option) (makePod func(string, ...option)) {
	w.t.Helper()
	w.installCRD(k.customKind)
	w.must(w.Apply(w.ctx, w.namespace, w.otherSetManifest(k, replicas, skipped, options...)))
	set, err := w.Dynamic.Resource(k.resource()).Namespace(w.namespace).Get(w.ctx, "db", metav1.GetOptions{})
	w.must(err)
	owned := func(l *workload) {
		l.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, set.GroupVersionKind())}
	}
	return func(name string, more ...option) {
		usual := []option{owned, volumes("1Gi"), labelled("app", "db"), labelled(appsv1.StatefulSetPodNameLabel, name)}
		w.pod(name, slices.Concat(usual, options, more)...)
	}
}

// The steps share a cluster, which at first has neither CRD, and does not let the scheduler read them.
func TestAStatefulSetOfAnotherGroupCountsAsAnySet(t *testing.T) {
	base := newPrivateWorld(t, sandbox.Options{})
	grant := base.revoke(kruiseSet.group)
	base.startBerth(sandbox.BerthOptions{})
	base.startController(sandbox.ControllerOptions{})
	step := func(name string, run func(*world)) {
		t.Run(name, func(t *testing.T) {
			w := enter(t, base.cluster, base.berth)
			w.controller = base.controller
			run(w)
		})
	}

	step("its new members wait while it cannot be read, and no others do", func(w *world) {
		w.addZones(zones{"a": 1})
		makePod := w.applyOtherSet(kruiseSet, 1, "[]")
		makePod("db-0")
		w.awaitHeld("db-0", sizeUnknown, "list and watch statefulsets.apps.kruise.io")
		w.statefulSet("own", 1)
		w.awaitRunning("own", 1)
		grant()
		w.awaitPod("db-0")
	})
	for name, k := range map[string]otherSet{"OpenKruise": kruiseSet, "TiDB": tidbSet} {
		step(name+"'s gives its size, or says why not", func(w *world) { w.wantSizeFrom(k) })
		step(name+"'s has absent and leaving members", func(w *world) { w.wantMembersFrom(k) })
		step(name+"'s members have seats and a budget", func(w *world) { w.wantSeatsFor(k) })
		step(name+"'s is audited, explained and planned", func(w *world) { w.wantCommandsToRead(k) })
	}
	base.wantControllerPermitted()
}

func (w *world) wantSizeFrom(k otherSet) {
	w.addRoomForTwo()
	w.startOnlyWhole()
	makePod := w.applyOtherSet(k, 3, `["x"]`)
	makePod("db-0")
	w.wantNoVolume(w.awaitRefused("db-0", "statefulsets."+k.group+" db cannot be read"))
	w.applyOtherSet(k, 3, "[1]")
	w.wantNoVolume(w.awaitFirstRefusal("db-0", "needs room for 3 of its 3 members"))
	w.applyOtherSet(k, 2, "[1]")
	w.awaitPod("db-0")
}

// Members 0 and 2 have data in zones a and b, and no pods. The claim of the skipped ordinal is in zone c, and counts for nothing.
func (w *world) wantMembersFrom(k otherSet) {
	tempted := w.temptingZoneA()
	w.addData("db", local, "a1", "c1", "b1")
	makePod := w.applyOtherSet(k, 3, "[1]", tempted)
	makePod("db-3")
	if zone := w.zoneOf(w.awaitPod("db-3")); zone != "c" {
		w.t.Errorf("db-3 is in zone %s, with a member that is away", zone)
	}

	// Now db-3 is leaving, though it still runs, and its successor takes its zone.
	w.applyOtherSet(k, 3, "[1, 3]", tempted)
	makePod("db-4")
	if zone := w.zoneOf(w.awaitPod("db-4")); zone != "c" {
		w.t.Errorf("db-4 is in zone %s, and not in that of the member which is leaving", zone)
	}
}

func (w *world) wantSeatsFor(k otherSet) {
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.applyPolicy("db", "disruptionBudget: true")
	makePod := w.applyOtherSet(k, 3, "[1]", oneANode)
	for _, name := range []string{"db-0", "db-2", "db-3"} {
		makePod(name)
	}
	home := w.nodeOf(w.awaitRunning("db", 3)[1])
	budget := w.awaitBudgets(2)[0]

	// The budget outlasts a set that cannot be read.
	w.applyOtherSet(k, 3, `["x"]`, oneANode)
	w.eventually("the policy misses the set", func() bool {
		return strings.Contains(w.runKubectl("get", "placementpolicy", "db", "-n", w.namespace, "-o", "yaml"), "missing: statefulsets."+k.group)
	})
	w.applyOtherSet(k, 3, "[1]", oneANode)
	if w.awaitBudgets(2)[0].UID != budget.UID {
		w.t.Error("the budget was deleted while the set could not be read")
	}

	w.deletePod("db-2")
	w.awaitPlaceholder("db-2", home)
	w.pod("rival", oneANode)
	w.awaitRefused("rival", "keeps room for a member of group db")

	// TiDB's keeps its generation through this.
	w.applyOtherSet(k, 3, "[1, 2]", oneANode)
	w.awaitNoPlaceholder()
	w.wantOn(w.awaitPod("rival"), home)
}

func (w *world) wantCommandsToRead(k otherSet) {
	w.addZones(zones{"a": 2, "b": 1, "c": 1})
	w.addData("db", local, "a1", "c1", "b1", "a2")
	makePod := w.applyOtherSet(k, 3, "[1]")
	makePod("db-0", mountingClaims("data-db-0"))
	makePod("db-2", mountingClaims("data-db-2"))
	w.awaitRunning("db", 2)
	grown := w.saveManifest(string(w.otherSetManifest(k, 4, "[1, 4, 5]", scheduledBy(corev1.DefaultSchedulerName))))

	const builtIn = "nodes,pods,statefulsets.apps,pvc,pv,storageclasses"
	save := func(resources string) string {
		return w.saveManifest(w.runKubectl("get", resources, "-n", w.namespace, "-o", "yaml"))
	}
	for _, source := range [][]string{nil, {"--from", save(builtIn + ",statefulsets." + k.group)}} {
		args := func(args ...string) []string { return append(append(args, "-n", w.namespace), source...) }
		w.wantPlugin(1, args("audit"), "db Degraded AtRisk 2/3", "move db-3 to zone "+w.name("c"))
		w.wantPlugin(0, args("explain", "db-0"), "db-3", "its StatefulSet")
		w.wantPlugin(0, args("plan", "-f", grown), "4 of 4", "db-3", "db-6")
	}
	w.wantPlugin(0, []string{"audit", "--from", save(builtIn)}, "db Up Unknown", "statefulsets."+k.group)
}
