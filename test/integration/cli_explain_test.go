package integration

import (
	"testing"
)

// wantAnswer runs kubectl berth in the world's namespace, and checks that all that it prints has the phrases.
func (w *world) wantAnswer(args []string, status int, phrases ...string) {
	w.t.Helper()
	result, err := w.Plugin(w.ctx, append([]string{args[0], "-n", w.namespace}, args[1:]...)...)
	w.must(err)
	w.t.Logf("kubectl berth %v:\n%s%s", args, result.Stderr, result.Stdout)
	if result.Status != status || !containsAll(result.Stderr+result.Stdout, phrases) {
		w.t.Errorf("it exited with %d; want %d, and the phrases %q", result.Status, status, phrases)
	}
}

func (w *world) wantExplained(pod string, phrases ...string) {
	w.t.Helper()
	w.wantAnswer([]string{"explain", pod}, 0, phrases...)
}

func TestExplainAFullZone(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 2, "b": 1, "c": 1})
	w.occupy("c1", cpu("4"))
	w.statefulSet("db", 3, oneANode)
	w.awaitRefused("db-2", "already holds 1 of 3 members")
	w.wantExplained("db-2", "Pending", "db, from its StatefulSet: 3 members", "1 per zone", "already holds 1 of 3 members",
		"6 cpu needed, 4 free", "on node "+w.name("c1")+", free 2 cpu")
	w.wantExplained("pod/db-0", "Held by:", "claim data-db-0 has its volume on node")
	w.wantAnswer([]string{"explain", "db-9"}, 2, "no pod db-9 in namespace")

	result, err := w.Plugin(w.ctx, "__complete", "explain", "-n", w.namespace, "")
	w.must(err)
	if !containsAll(result.Stdout, []string{"db-0\ndb-1\ndb-2\n"}) {
		t.Errorf("completion offers %q, want the namespace's pods", result.Stdout)
	}
}

func TestExplainAGroupThatCannotStart(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "b1", zone: "b", disk: "50Gi"}, node{name: "c1", zone: "c", disk: "20Gi"})
	w.statefulSet("db", 3, volumes("30Gi", "30Gi"))
	w.awaitRefused("db-0", "needs room for 2 of its 3 members")
	w.wantExplained("db-0", "needs room for 2 of its 3 members", "60Gi needed, 20Gi free",
		"on node "+w.name("b1")+", add 10Gi of disk", "start: Any")
}

func TestExplainAMemberKeptFromItsData(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.statefulSet("db", 3)
	home := w.nodeOf(w.awaitRunning("db", 3)[1])
	w.cordon(home)
	w.wantExplained("db-1", "after a restart it would stay Pending")
	w.deletePod("db-1")
	w.awaitRefused("db-1", "cordoned")
	w.wantExplained("db-1", "which is cordoned", "kubectl uncordon "+w.name(home), "out of reach of its volume")
}

func TestExplainAPolicyThatCannotBeMet(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 2, "b": 2})
	w.applyPolicy("zones", "survive: topology.kubernetes.io/zone")
	w.statefulSet("db", 3)
	w.awaitRefused("db-2", "already holds 1 of 3 members")
	w.wantExplained("db-2", "PlacementPolicy zones", "add a node in another zone")
}

func TestExplainAndPlanWithinOneNamespace(t *testing.T) {
	const access = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: ["", apps], resources: [pods, persistentvolumeclaims, statefulsets], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: developer}]
`
	w := newWorld(t)
	w.must(w.Apply(w.ctx, w.namespace, []byte(access)))
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.fill("c1")
	w.statefulSet("db", 3)
	w.awaitRefused("db-2", "already holds 1 of 3 members")
	w.wantAnswer([]string{"explain", "db-2", "--as", "developer"}, 0,
		"db, from its StatefulSet: 3 members", "not known without nodes", "Insufficient cpu", "you may not list them",
		"the default is assumed")
	w.wantAnswer([]string{"plan", "-f", w.saveManifest(w.setManifest("new", 3)), "--as", "developer"}, 1,
		"new: unknown", "not known without nodes", "you may not list them")
}
