package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// auditedSets runs a set that is spread over three zones, and one with two members in zone a.
func (w *world) auditedSets() {
	w.t.Helper()
	w.addZones(zones{"a": 2, "b": 1, "c": 1})
	w.addData("spread", local, "a1", "b1", "c1")
	w.addData("crowded", local, "a1", "b1", "a2")
	for _, name := range []string{"spread", "crowded"} {
		w.statefulSet(name, 3, parallel, labelled("tier", name))
	}
	w.awaitRunning("", 6)
}

func TestAuditJudgesWhatTheStockSchedulerPlaced(t *testing.T) {
	w := newStockWorld(t)
	w.auditedSets()
	audit := func(args ...string) []string { return slices.Concat([]string{"audit", "-n", w.namespace}, args) }
	zone := "topology.kubernetes.io/zone="

	text := w.wantPlugin(1, audit(), "crowded Up AtRisk 3/3 Majority zone 2+1", "spread Up Safe", "move crowded-2 to zone "+w.name("c"))
	if strings.Contains(text.Stdout, "\x1b") || text.Stderr != "" {
		t.Errorf("a pipe got colour or progress: %q", text.Stdout+text.Stderr)
	}
	w.wantPlugin(1, audit("-A"), w.namespace+" crowded Up AtRisk")
	w.wantPlugin(0, audit("-l", "tier=spread", "-o", "wide"), "spread-0 on "+w.name("a1"), "1 group: 1 Safe")
	w.wantPlugin(1, audit("--lose", zone+w.name("a")), "crowded Down 3/3 1 2", "spread Degraded")
	w.wantPlugin(0, audit("-l", "tier=spread", "--lose", zone+w.name("a")), "1 Degraded")
	w.wantPlugin(1, audit("-l", "tier=spread", "--lose", zone+w.name("a"), "--lose-node", w.name("b1")), "spread Down")
	w.wantPlugin(2, audit("--lose", zone+"nowhere"), "no node has")
	w.wantPlugin(0, audit("--fail-on", "down,degraded"), "Health: 2 Up")
	w.wantPlugin(1, audit("-o", "html"), "<!doctype html>")
	w.wantPlugin(1, audit("-o", "yaml"), "kind: Audit", "verdict: AtRisk")
	w.wantPlugin(0, []string{"__complete", "audit", "--lose", ""}, zone+w.name("c"))
	w.wantPlugin(0, []string{"__complete", "audit", "-n", ""}, w.namespace)

	// The domains are left out, since the other tests' nodes come and go. So is what a saved cluster lacks of those.
	groups := func(args ...string) any {
		var report struct{ Groups []map[string]any }
		w.must(json.Unmarshal([]byte(w.wantPlugin(1, audit(append(args, "-o", "json")...)).Stdout), &report))
		for _, group := range report.Groups {
			if !strings.Contains(fmt.Sprint(group["missing"]), w.id) {
				delete(group, "missing")
			}
		}
		return report.Groups
	}
	want := groups("--chunk-size", "2")
	for _, format := range []string{"yaml", "json"} {
		const kinds = "nodes,pods,statefulsets,pvc,pv,storageclasses,csidrivers,csistoragecapacities"
		saved, err := w.Kubectl(w.ctx, "get", kinds, "-A", "-o", format)
		w.must(err)
		file := filepath.Join(t.TempDir(), "cluster."+format)
		w.must(os.WriteFile(file, []byte(saved), 0o600))
		if diff := cmp.Diff(want, groups("--from", file)); diff != "" {
			t.Errorf("the cluster and its %s differ (-cluster +file):\n%s", format, diff)
		}
	}

	w.applyPolicy("copies", "quorum: AnyCopy")
	w.wantPlugin(0, audit(), "crowded Up Safe 3/3 AnyCopy")
}

func TestAuditForAUserWhoMayReadOneNamespace(t *testing.T) {
	w := newStockWorld(t)
	w.auditedSets()
	w.must(w.Apply(w.ctx, w.namespace, fmt.Appendf(nil, `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: ["", apps], resources: [pods, persistentvolumeclaims, statefulsets], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: User, name: %s}]`, w.name("reader"))))
	as := func(args ...string) []string { return append(args, "--as", w.name("reader"), "-n", w.namespace) }
	w.eventually("the role to apply", func() bool {
		result, err := w.Plugin(w.ctx, as("audit")...)
		return err == nil && result.Status == 0
	})

	w.wantPlugin(0, as("audit"), "spread Up Unknown 3/3 Majority node 1+1+1", "missing: nodes",
		"2 groups: 2 Unknown", "you may not list them")
	w.wantPlugin(0, as("audit", "-A"), "2 groups: 2 Unknown", "only in namespace "+w.namespace)
	w.wantPlugin(1, as("audit", "--lose-node", w.name("a1"), "--lose-node", w.name("a2")), "crowded Down", "spread Unknown")
	w.wantPlugin(2, as("audit", "--lose", "topology.kubernetes.io/zone="+w.name("a")), "try --lose-node")
	w.wantPlugin(2, append(as("audit"), "-n", "default"), "you may not list pods")
	w.wantPlugin(0, as("check"), "version OK", "topology Unknown nodes: you may not list them")
}
