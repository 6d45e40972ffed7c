package integration

import (
	"testing"

	"berth.dev/berth/test/sandbox"
)

const sizeUnknown = "GroupSizeUnknown"

var acmeDatabase = customKind{group: "acme.example.com", version: "v1", kind: "Database", plural: "databases"}

const acmeConfig = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: BerthPlacement
        args:
          defaultPolicy: {start: All}
          recognisers:
            - name: acme
              selector: acme.example.com/database
              groupLabels: [acme.example.com/database]
              groups:
                - {name: servers, quorum: Majority, selectors: [acme.example.com/role=server]}
              size:
                resource: databases.v1.acme.example.com
                members: |
                  [{"count": object.spec.servers, "labels": {
                    "acme.example.com/database": object.metadata.name, "acme.example.com/role": "server"}}]
`

const acmeRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-acme}
rules:
  - {apiGroups: [acme.example.com], resources: [databases], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-acme}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-acme}
subjects:
  - {kind: ServiceAccount, name: berth-scheduler, namespace: berth-system}
`

// The steps share a cluster, and each installs something that those before it did without.
func TestSchedulerNeedsNoCustomResource(t *testing.T) {
	base := newPrivateWorld(t, sandbox.Options{SkipCRDs: true})
	grant := base.revoke(policyKind.group) // A role of the user's own may name no resource that the cluster lacks.
	base.startBerth(sandbox.BerthOptions{Config: acmeConfig})
	step := func(name string, run func(*world)) {
		t.Run(name, func(t *testing.T) {
			w := enter(t, base.cluster, base.berth)
			w.addRoomForTwo()
			run(w)
		})
	}

	step("the default policy applies", func(w *world) {
		w.statefulSet("db", 3)
		w.wantNoVolume(w.awaitRefused("db-0", "needs room for 3 of its 3 members"))
		w.scale("db", 2)
		w.awaitRunning("db", 2)
	})
	step("an operator's CRD is installed later", func(w *world) {
		for _, member := range []string{"db-1", "db-2"} {
			w.cnpgInstance(member)
			w.awaitPod(member)
		}
		w.awaitWarning("db-1", sizeUnknown, "has no clusters.postgresql.cnpg.io")
		w.wantSpread(w.awaitRunning("db", 2), byZone, 1, 1)

		next := enter(w.t, w.cluster, w.berth)
		next.addRoomForTwo()
		next.declare(cnpgCluster, "db", "", "instances: 3")
		w.awaitLogged("can be read now", cnpgCluster.group)
		next.cnpgInstance("db-1")
		next.wantNoVolume(next.awaitRefused("db-1", "3"))

		events := w.countWarnings(sizeUnknown) + next.countWarnings(sizeUnknown)
		logs := w.awaitLogged("Going on without", cnpgCluster.group)
		if events != 1 || logs != 1 {
			w.t.Errorf("Berth said so in %d events and %d lines of its log, want one of each", events, logs)
		}
	})
	server := []option{withLabels("acme.example.com/database=db acme.example.com/role=server"), volumes("1Gi")}
	step("a user's recogniser is given its permission later", func(w *world) {
		w.declare(acmeDatabase, "db", "", "servers: 3")
		w.pod("db-1", server...)
		w.awaitHeld("db-1", sizeUnknown, "list and watch databases.acme.example.com", "berth.dev/members")
		w.must(w.Apply(w.ctx, "", []byte(acmeRole)))
		w.wantNoVolume(w.awaitRefused("db-1", "needs room for 3 of its 3 members"))
	})
	step("a resource that gives no size is corrected", func(w *world) {
		w.declare(acmeDatabase, "db", "", "")
		w.pod("db-1", server...)
		w.wantNoVolume(w.awaitRefused("db-1", "databases.acme.example.com db cannot be read", "no such key: servers"))
		w.declare(acmeDatabase, "db", "", "servers: 1")
		w.awaitRunning("db", 1)
	})
	step("the PlacementPolicy CRD is installed later", func(w *world) {
		w.statefulSet("db", 3)
		w.awaitRefused("db-0", "needs room for 3 of its 3 members")
		grant()
		w.must(w.ApplyFiles(w.ctx, "", policyCRD))
		w.applyPolicy("quorum", "start: Quorum")
		w.awaitOutcome("db", 2, 1)
	})
}
