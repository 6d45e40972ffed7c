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

// wantFallbackUntil checks that a database whose size cannot be read is placed with one warning, and that the size of
// the next is read once the cause is gone.
func (w *world) wantFallbackUntil(k customKind, cause string, create func(*world, string), mend func(next *world)) {
	w.t.Helper()
	for _, member := range []string{"db-1", "db-2"} {
		create(w, member)
		w.awaitPod(member)
	}
	w.awaitWarning("db-1", sizeUnknown, k.plural+"."+k.group, cause)
	w.wantSpread(w.awaitRunning("db", 2), byZone, 1, 1)

	next := enter(w.t, w.cluster, w.berth)
	next.addRoomForTwo()
	mend(next)
	w.awaitLogged("can be read now", k.group)
	create(next, "db-1")
	next.wantNoVolume(next.awaitRefused("db-1", "3"))

	events := w.countWarnings(sizeUnknown) + next.countWarnings(sizeUnknown)
	logs := w.awaitLogged("Going on without", k.group)
	if events != 1 || logs != 1 {
		w.t.Errorf("Berth said so in %d events and %d lines of its log, want one of each", events, logs)
	}
}

// The steps share a cluster, and each installs something that those before it did without.
func TestSchedulerNeedsNoCustomResource(t *testing.T) {
	base := newPrivateWorld(t, sandbox.Options{SkipCRDs: true})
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
		w.wantFallbackUntil(cnpgCluster, "could not find", (*world).cnpgInstance,
			func(next *world) { next.declare(cnpgCluster, "db", "", "instances: 3") })
	})
	step("a user's recogniser is given its permission later", func(w *world) {
		w.declare(acmeDatabase, "db", "", "servers: 3")
		w.wantFallbackUntil(acmeDatabase, "forbidden", func(in *world, name string) {
			in.pod(name, withLabels("acme.example.com/database=db acme.example.com/role=server"), volumes("1Gi"))
		}, func(next *world) {
			next.declare(acmeDatabase, "db", "", "servers: 3")
			next.must(next.Apply(next.ctx, "", []byte(acmeRole)))
		})
	})
	step("a resource that gives no size is logged", func(w *world) {
		w.declare(acmeDatabase, "sizeless", "", "")
		w.awaitLogged("Ignoring an object", "sizeless", "no such key: servers")
	})
	step("the PlacementPolicy CRD is installed later", func(w *world) {
		w.statefulSet("db", 3)
		w.awaitRefused("db-0", "needs room for 3 of its 3 members")
		w.must(w.ApplyFiles(w.ctx, "", "../../manifests/crds/berth.dev_placementpolicies.yaml"))
		w.applyPolicy("quorum", "start: Quorum")
		w.awaitOutcome("db", 2, 1)
	})
}
