package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/sandbox"
)

var memberMoveKind = customKind{group: "berth.dev", version: "v1alpha1", kind: "MemberMove", plural: "membermoves"}

// movingCluster is like busyCluster, with a controller that carries out moves.
var movingCluster = sharedCluster{options: sandbox.Options{SkipInstall: true}}

// newMovingWorld is like newWorld, on that cluster. A test there must not take a whole zone down, which pauses the automatic
// moves of all.
func newMovingWorld(t *testing.T) *world {
	t.Helper()
	w := movingCluster.enterControlled(t, func(w *world) {
		w.installWithMoves()
		w.startBerth(sandbox.BerthOptions{})
		w.startController(sandbox.ControllerOptions{})
	})
	t.Cleanup(w.describeMovesIfFailed)
	return w
}

func (w *world) installWithMoves() {
	w.t.Helper()
	w.installChart("{replicas: 0, controller: {replicas: 0, moves: {enabled: true, maxAtOnce: 16, maxPerNamespace: 4}}}")
}

// consentTo applies a policy for one set. moves is the inside of that block's braces.
func (w *world) consentTo(set, moves string) {
	w.t.Helper()
	w.applyPolicy(set, fmt.Sprintf("selector: {matchLabels: {app: %s}}, moves: {%s}", set, moves))
}

// askToMove creates a MemberMove. spec is the inside of its braces.
func (w *world) askToMove(name, spec string) {
	w.t.Helper()
	w.must(w.applyCustom(memberMoveKind, name, "", spec))
}

func (w *world) memberMoves() []berth.MemberMove {
	w.t.Helper()
	data, err := w.Client.Discovery().RESTClient().Get().
		AbsPath("/apis/berth.dev/v1alpha1/namespaces", w.namespace, memberMoveKind.plural).DoRaw(w.ctx)
	w.must(err)
	var list berth.MemberMoveList
	w.must(json.Unmarshal(data, &list))
	return list.Items
}

// awaitMovePhase waits until a move is in a phase and, unless reason is empty, has that in its condition Progressing. An empty name
// stands for any move.
func (w *world) awaitMovePhase(name string, phase berth.MovePhase, reason string) (found berth.MemberMove) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("move %q is %s %s", name, phase, reason), func() bool {
		for _, found = range w.memberMoves() {
			isNamed := name == "" || found.Name == name
			hasReason := reason == "" || progressOf(&found).Reason == reason
			if isNamed && found.Status.Phase == phase && hasReason {
				return true
			}
		}
		return false
	})
	return found
}

func progressOf(m *berth.MemberMove) metav1.Condition {
	if progressing := meta.FindStatusCondition(m.Status.Conditions, berth.ConditionProgressing); progressing != nil {
		return *progressing
	}
	return metav1.Condition{}
}

func (w *world) deleteMemberMove(name string) {
	w.t.Helper()
	w.must(w.Dynamic.Resource(memberMoveKind.resource()).Namespace(w.namespace).Delete(w.ctx, name, metav1.DeleteOptions{}))
}

func (w *world) askToUndo(name string) {
	w.t.Helper()
	_, err := w.Dynamic.Resource(memberMoveKind.resource()).Namespace(w.namespace).Patch(w.ctx, name, types.MergePatchType,
		[]byte(`{"metadata": {"annotations": {"berth.dev/undo": "true"}}}`), metav1.PatchOptions{})
	w.must(err)
}

func (w *world) readVolume(name string) *corev1.PersistentVolume {
	w.t.Helper()
	pv, err := w.Client.CoreV1().PersistentVolumes().Get(w.ctx, name, metav1.GetOptions{})
	w.must(err)
	return pv
}

func (w *world) describeMovesIfFailed() {
	if !w.t.Failed() {
		return
	}
	out, _ := w.Kubectl(context.WithoutCancel(w.ctx), "get", "membermoves", "-o", "wide", "-n", w.namespace) // It says why it has failed.
	w.t.Log(out)
}
