package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The steps share one database, each going on from where the last has left it. The plugin's standard input is empty.
func TestThePluginMovesMembers(t *testing.T) {
	w := newMovingWorld(t)
	w.addZones(zones{"a": 2, "b": 2, "c": 2})
	w.addData("db", local, "a1", "b1", "a2")
	w.statefulSet("db", 3, parallel)
	w.awaitRunning("db", 3)

	const timeout = "--timeout=2m"
	plugin := func(args ...string) []string { return slices.Concat(args, []string{"-n", w.namespace, timeout}) }
	isCordoned := func(name string) bool {
		node, err := w.Client.CoreV1().Nodes().Get(w.ctx, w.name(name), metav1.GetOptions{})
		w.must(err)
		return node.Spec.Unschedulable
	}

	t.Log("nothing moves without a policy's consent, a yes, and the rights")
	w.wantPlugin(1, plugin("repair", "--yes"), "db-2 (NotAllowed)")
	w.consentTo("db", "allow: OnRequest, settle: 0s")
	w.wantPlugin(1, []string{"evacuate", w.name("b1")}, "Do you want to cordon 1 node and move 1 member?", "Nothing was changed")
	asReader := []string{"--as", w.grantMoves("reader", "list")}
	w.wantPlugin(0, plugin(append(asReader, "move", "db-1", "--dry-run")...), "not checked", "The controller checks that")
	w.wantPlugin(2, plugin(append(asReader, "move", "db-1", "--yes")...), "nothing was changed", "forbidden")
	if made := w.memberMoves(); len(made) > 0 || isCordoned("b1") {
		t.Fatalf("b1 is cordoned, or there are the moves %+v", made)
	}

	t.Log("a repair clears AtRisk")
	w.wantPlugin(0, plugin("repair", "--yes"), "db-2 "+w.name("a2")+" zone "+w.name("c")+" Rebuild up to 1Gi kept 24h",
		"1 of 1 move succeeded")
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
	w.wantPlugin(0, plugin("repair"), "No group is AtRisk")

	t.Log("a tenant moves a member, and reads the outcome as JSON")
	tenant := w.grantMoves("tenant", "list, watch, create")
	moved := w.wantPlugin(0, plugin("move", "db-0", "--to", corev1.LabelHostname+"="+w.name("a2"), "--yes", "-o", "json", "--as", tenant))
	var plan struct {
		Moves []struct{ Created struct{ Phase, Node string } }
	}
	w.must(json.Unmarshal([]byte(moved.Stdout), &plan))
	if len(plan.Moves) != 1 || plan.Moves[0].Created.Phase != "Succeeded" || plan.Moves[0].Created.Node != w.name("a2") {
		t.Errorf("got %s, want one move that has succeeded on a2", moved.Stdout)
	}

	t.Log("a move without room is made only on request, and can be called off")
	empty := w.fill("b2")
	w.wantPlugin(1, plugin("move", "db-1", "--yes"), "db-1 (NoRoom)", "--wait-for-room")
	w.wantPlugin(0, plugin("move", "db-1", "--yes", "--wait-for-room", "--wait=false"), "created")
	w.wantPlugin(0, plugin("move", "db-1", "--undo", "--yes"), "Undone")
	w.wantOn(w.awaitPod("db-1"), "b1")

	t.Log("an evacuation that is run again follows the move that it has made")
	w.wantPlugin(0, []string{"evacuate", w.name("b1"), "--yes", "--wait-for-room", "--wait=false"}, "cordoned", "created")
	w.wantPlugin(1, []string{"evacuate", w.name("b1"), "--timeout=1s"}, "Being moved already", "Not over after 1s")
	empty()
	w.wantPlugin(0, []string{"evacuate", w.name("b1"), timeout})
	w.wantOn(w.awaitPod("db-1"), "b2")
	w.wantPlugin(0, []string{"evacuate", w.name("b1")}, "No member is on the nodes", "which a move keeps")
	if made := w.memberMoves(); len(made) != 4 || !isCordoned("b1") {
		t.Errorf("b1 is not cordoned, or there are not four moves: %+v", made)
	}
}

// grantMoves returns a user who may read the world's namespace, and has some verbs on its MemberMoves.
func (w *world) grantMoves(user, verbs string) string {
	w.t.Helper()
	w.must(w.Apply(w.ctx, w.namespace, fmt.Appendf(nil, `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: %[1]s}
rules:
- {apiGroups: ["", apps, berth.dev], resources: [pods, persistentvolumeclaims, statefulsets, placementpolicies], verbs: [list]}
- {apiGroups: [berth.dev], resources: [membermoves], verbs: [%[2]s]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}
subjects: [{kind: User, name: %[1]s}]`, w.name(user), verbs)))
	w.eventually("the role of "+user+" applies", func() bool {
		_, err := w.Kubectl(w.ctx, "get", "membermoves", "-n", w.namespace, "--as", w.name(user))
		return err == nil
	})
	return w.name(user)
}
