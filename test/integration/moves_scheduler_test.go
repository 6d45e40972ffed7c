package integration

import (
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/room"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/sandbox"
)

// The cases play the controller, and none runs.
func TestTheSchedulerAnswersMoves(t *testing.T) {
	host := newPrivateWorld(t, sandbox.Options{SkipInstall: true})
	host.installChart("{replicas: 0, controller: {replicas: 0, moves: {enabled: true}}}")
	host.startBerth(sandbox.BerthOptions{})

	t.Run("a seat outlasts a restart, and goes to the successor", func(t *testing.T) {
		seatOutlastsARestart(enter(t, host.cluster, host.berth))
	})
	for name, run := range map[string]func(*world){
		"a refused move gets room that is freed":         refusedMoveGetsRoom,
		"a successor of another name takes the seat":     renamedSuccessorTakesTheSeat,
		"an evicted member returns once its move stalls": evictedMemberReturnsOnceStalled,
		"an undo holds the member back":                  undoHoldsTheMemberBack,
	} {
		// They are not parallel. They would wait for a turn to run, while the tests that have the turns wait for this private cluster.
		t.Run(name, func(t *testing.T) { run(enter(t, host.cluster, host.berth)) })
	}
}

func seatOutlastsARestart(w *world) {
	m := w.playMoveFromA1(berth.MethodRebuild, volumes("60Gi"))
	w.addNodes(node{name: "a2", zone: "a"})
	m.awaitRoomOn("a2")
	w.addNodes(node{name: "a3", zone: "a"})

	w.berth.Kill()
	w.pod("wants-cpu", cpu(nodeCPU), confinedTo("a2"))
	w.pod("wants-disk", ephemeralVolume("60Gi"), confinedTo("a2"))
	w.must(w.berth.Restart(w.ctx))
	w.awaitFirstRefusal("wants-cpu", "kept their cpu as a seat")
	w.awaitFirstRefusal("wants-disk", "enough free storage")

	m.enter(berth.MoveReleasing)
	m.markClaims()
	m.await(berth.ConditionSteered, metav1.ConditionTrue)
	w.deletePod(m.pod)
	w.awaitRefused(m.pod, "MemberMove "+playedMoveName+" is about to delete claim", move.AnnotationMark+"-")

	m.deleteClaims()
	w.deletePod(m.pod)
	m.enter(berth.MoveRebuilding)
	w.wantOn(w.awaitPod(m.pod), "a2")
	w.eventually("the promise has ended", func() bool { return m.condition(string(room.ConditionPromised)) == nil })
	if to := m.read().Status.To; to != w.name("a2") {
		w.t.Errorf("status.to is %q once the successor runs on a2", to)
	}
}

func refusedMoveGetsRoom(w *world) {
	m := w.playMoveFromA1(berth.MethodRebuild, volumes("60Gi"))
	w.addNodes(node{name: "a2", zone: "a", disk: "50Gi"}, node{name: "b2", zone: "b"})
	m.await(berth.ConditionRoomHeld, metav1.ConditionFalse, "60Gi needed, 50Gi at best", "survive less")

	w.addNodes(node{name: "a3", zone: "a"})
	m.awaitRoomOn("a3")
	w.addNodes(node{name: "a4", zone: "a"})
	empty := w.fill("a4")
	w.cordon("a3")
	m.await(berth.ConditionRoomHeld, metav1.ConditionFalse, "Insufficient cpu", "unschedulable")
	if to := m.read().Status.To; to != "" || m.condition(string(room.ConditionPromised)) != nil {
		w.t.Errorf("a move without room still has a promise, or status.to: %q", to)
	}

	empty()
	m.awaitRoomOn("a4")
	w.pod("stranger", cpu(nodeCPU), confinedTo("a4"))
	w.awaitFirstRefusal("stranger", "as a seat")
	w.must(m.client().Delete(w.ctx, playedMoveName, metav1.DeleteOptions{}))
	w.awaitPod("stranger")
}

func renamedSuccessorTakesTheSeat(w *world) {
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	of := func(instance string, more ...option) []option {
		return append(more, cnpgLabels(instance), mountingClaims(instance), cpu("5"), annotated(berth.AnnotationMembers, "3"))
	}
	for instance, place := range map[string]string{"db-1": "a1", "db-2": "b1", "db-3": "c1"} {
		w.labelledClaims(cnpgLabels(instance), instance)
		w.pod(instance, of(instance, confinedTo(place))...)
	}
	w.awaitRunning("db", 3)
	// The pods that replace them may run anywhere, as may the successor.
	for _, instance := range []string{"db-1", "db-2", "db-3"} {
		w.deletePod(instance)
		w.pod(instance, of(instance)...)
	}
	pods := w.awaitRunning("db", 3)
	m := w.playMove(pods[0], "cloudnative-pg", berth.MethodRebuild)
	w.addNodes(node{name: "a2", zone: "a"})
	m.awaitRoomOn("a2")

	m.edit(func(status *berth.MemberMoveStatus) {
		status.Phase = berth.MoveRebuilding
		status.Siblings = []string{"db-2", "db-3"}
	})
	w.deletePod("db-1")
	m.deleteClaims()
	w.labelledClaims(cnpgLabels("db-4"), "db-4")
	w.wantOn(w.awaitSucceeded(w.startJob("db-4-join", of("db-4", preferring("a1"))...)), "a2")
}

func evictedMemberReturnsOnceStalled(w *world) {
	m := w.playMoveFromA1(berth.MethodEvict, class(zonal))
	w.addNodes(node{name: "a2", zone: "a"})
	m.awaitRoomOn("a2")
	m.enter(berth.MoveReleasing)
	m.await(berth.ConditionSteered, metav1.ConditionTrue)

	w.cordon("a2")
	m.await(berth.ConditionRoomHeld, metav1.ConditionFalse)
	w.deletePod(m.pod)
	m.enter(berth.MoveRebuilding)
	w.awaitRefused(m.pod, "allows only a node other than "+w.name("a1"))
	m.enter(berth.MoveStalled)
	w.wantOn(w.awaitPod(m.pod), "a1")
}

func undoHoldsTheMemberBack(w *world) {
	m := w.playMoveFromA1(berth.MethodRebuild)
	w.addNodes(node{name: "a2", zone: "a"})
	m.awaitRoomOn("a2")
	m.enter(berth.MoveUndoing)
	w.eventually("the promise has ended", func() bool { return m.condition(string(room.ConditionPromised)) == nil })
	w.deletePod(m.pod)
	w.awaitRefused(m.pod, "MemberMove "+playedMoveName+" is being undone")

	m.enter(berth.MoveUndone)
	w.wantOn(w.awaitPod(m.pod), "a1")
}

const playedMoveName = "played"

// playedMove is a MemberMove whose status the test writes.
type playedMove struct {
	w   *world
	pod string
}

// playMoveFromA1 runs a set of three on the nodes a1, b1 and c1, and clears a move of the member on a1.
func (w *world) playMoveFromA1(method berth.MoveMethod, options ...option) *playedMove {
	w.t.Helper()
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.statefulSet("db", 3, append(options, parallel)...)
	for _, pod := range w.awaitRunning("db", 3) {
		if w.nodeOf(pod) == "a1" {
			return w.playMove(pod, group.KindStatefulSet, method)
		}
	}
	w.t.Fatal("no member is on a1")
	return nil
}

// playMove clears a move of a member of the database db.
func (w *world) playMove(pod *corev1.Pod, source string, method berth.MoveMethod) *playedMove {
	w.t.Helper()
	m := &playedMove{w: w, pod: pod.Name}
	const manifest = "---\n{apiVersion: berth.dev/v1alpha1, kind: MemberMove, metadata: {name: %s}, spec: {pod: %s}}"
	w.must(w.Apply(w.ctx, w.namespace, fmt.Appendf(nil, manifest, playedMoveName, pod.Name)))
	var claims []*corev1.PersistentVolumeClaim
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			w.awaitBound(volume.PersistentVolumeClaim.ClaimName)
			claims = append(claims, w.getClaim(volume.PersistentVolumeClaim.ClaimName))
		}
	}
	m.edit(func(status *berth.MemberMoveStatus) {
		*status = berth.MemberMoveStatus{
			Phase: berth.MoveWaiting, Source: source, Group: "db", Member: pod.Name,
			Claims: move.Identify(claims), From: pod.Spec.NodeName, Method: method, Evicted: pod.UID,
		}
		cleared := metav1.Condition{Type: berth.ConditionCleared, Status: metav1.ConditionTrue, Reason: "Test"}
		meta.SetStatusCondition(&status.Conditions, cleared)
	})
	return m
}

func (m *playedMove) client() dynamic.ResourceInterface {
	return m.w.Dynamic.Resource(berth.GroupVersion.WithResource("membermoves")).Namespace(m.w.namespace)
}

func (m *playedMove) read() *berth.MemberMove {
	m.w.t.Helper()
	object, err := m.client().Get(m.w.ctx, playedMoveName, metav1.GetOptions{})
	m.w.must(err)
	typed := &berth.MemberMove{}
	m.w.must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed))
	return typed
}

func (m *playedMove) edit(change func(*berth.MemberMoveStatus)) {
	m.w.t.Helper()
	m.w.must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		typed := m.read()
		change(&typed.Status)
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		m.w.must(err)
		_, err = m.client().UpdateStatus(m.w.ctx, &unstructured.Unstructured{Object: content}, metav1.UpdateOptions{})
		return err
	}))
}

func (m *playedMove) enter(phase berth.MovePhase) {
	m.w.t.Helper()
	m.edit(func(status *berth.MemberMoveStatus) { status.Phase = phase })
}

func (m *playedMove) condition(conditionType string) *metav1.Condition {
	m.w.t.Helper()
	return meta.FindStatusCondition(m.read().Status.Conditions, conditionType)
}

func (m *playedMove) await(conditionType string, status metav1.ConditionStatus, phrases ...string) {
	m.w.t.Helper()
	var last *metav1.Condition
	defer func() {
		if m.w.t.Failed() {
			m.w.t.Logf("it was last %+v", last)
		}
	}()
	m.w.eventually(fmt.Sprintf("%s is %s with %q", conditionType, status, phrases), func() bool {
		last = m.condition(conditionType)
		return last != nil && last.Status == status && containsAll(last.Message, phrases)
	})
}

// awaitRoomOn also checks what the controller is told.
func (m *playedMove) awaitRoomOn(node string) {
	m.w.t.Helper()
	node = m.w.name(node)
	m.await(berth.ConditionRoomHeld, metav1.ConditionTrue, "kept on node "+node)
	var promises []room.Promise
	m.w.must(json.Unmarshal([]byte(m.condition(string(room.ConditionPromised)).Message), &promises))
	if to := m.read().Status.To; to != node || len(promises) != 1 || promises[0].Node != node {
		m.w.t.Errorf("room is held on %s, but status.to is %q, and the promises are %+v", node, to, promises)
	}
}

func (m *playedMove) markClaims() {
	m.w.t.Helper()
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, move.AnnotationMark, playedMoveName)
	for _, claim := range m.read().Status.Claims {
		claims := m.w.Client.CoreV1().PersistentVolumeClaims(m.w.namespace)
		_, err := claims.Patch(m.w.ctx, claim.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		m.w.must(err)
	}
}

func (m *playedMove) deleteClaims() {
	m.w.t.Helper()
	for _, claim := range m.read().Status.Claims {
		m.w.deleteClaim(claim.Name)
	}
}
