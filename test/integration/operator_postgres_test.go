package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/sandbox/kubelet"
)

var (
	cnpgCluster    = customKind{group: "postgresql.cnpg.io", version: "v1", kind: "Cluster", plural: "clusters"}
	crunchyCluster = customKind{
		group:   "postgres-operator.crunchydata.com",
		version: "v1beta1",
		kind:    "PostgresCluster",
		plural:  "postgresclusters",
	}
)

func cnpgLabels(instance string) option {
	return withLabels("cnpg.io/cluster=db cnpg.io/instanceName=" + instance)
}

// cnpgInstance creates an instance with one claim and no Job.
func (w *world) cnpgInstance(name string) {
	w.t.Helper()
	w.labelledClaims(cnpgLabels(name), name)
	w.pod(name, cnpgLabels(name), mountingClaims(name))
}

func TestCloudNativePGInstancesFollowTheirJobsOntoThreeZones(t *testing.T) {
	w := newWorld(t)
	tempted := w.temptingZoneA()
	w.declare(cnpgCluster, "db", "", "instances: 3")
	// Were they members, these would fill zones b and c.
	for _, node := range []string{"b1", "b2", "c1", "c2"} {
		w.pod("pooler-"+node, withLabels("cnpg.io/cluster=db cnpg.io/podRole=pooler"), preferring(node))
		w.wantOn(w.awaitPod("pooler-"+node), node)
	}
	of := func(instance string, more ...option) []option {
		return append(more, cnpgLabels(instance), mountingClaims(instance, instance+"-wal"), tempted)
	}
	createClaims := func(instance string) { w.labelledClaims(cnpgLabels(instance), instance, instance+"-wal") }
	start := func(instance string) *corev1.Pod {
		w.pod(instance, of(instance, withLabels("cnpg.io/podRole=instance"))...)
		return w.awaitPod(instance)
	}

	createClaims("db-1")
	initdb := w.awaitSucceeded(w.startJob("db-1-initdb", of("db-1")...))
	w.wantOn(start("db-1"), w.nodeOf(initdb))

	// A joining instance's Job comes before its claims.
	join := w.startJob("db-2-join", of("db-2")...)
	w.awaitFirstRefusal(join.Name, `"db-2" not found`)
	createClaims("db-2")
	join = w.awaitSucceeded(join)
	second := start("db-2")
	w.wantOn(second, w.nodeOf(join))

	// The primary is away while the third joins, and returns before that Job ends.
	w.deletePod("db-1")
	join = w.startJob("db-3-join", of("db-3", annotated(kubelet.HoldAnnotation, kubelet.HoldRunning))...)
	createClaims("db-3")
	w.awaitPod(join.Name)
	first := start("db-1")
	w.wantOn(first, w.nodeOf(initdb))
	w.updatePod(join.Name, annotated(kubelet.HoldAnnotation, ""))
	w.awaitSucceeded(join)

	w.wantSpread([]*corev1.Pod{first, second, start("db-3")}, byZone, 1, 1, 1)
	w.wantNoFailedProvisioning()
}

func TestCloudNativePGInstancesWithoutJobsSpreadAndAreReplacedInTheirZone(t *testing.T) {
	w := newWorld(t)
	tempted := w.temptingZoneA()
	w.declare(cnpgCluster, "db", "", "instances: 3")
	start := func(name string) *corev1.Pod {
		w.labelledClaims(cnpgLabels(name), name)
		w.pod(name, cnpgLabels(name), mountingClaims(name), tempted)
		return w.awaitPod(name)
	}
	first, second, third := start("db-1"), start("db-2"), start("db-3")
	w.wantSpread([]*corev1.Pod{first, second, third}, byZone, 1, 1, 1)

	// An instance that is destroyed is replaced, under a new name, in its zone.
	w.deletePod("db-2")
	w.deleteClaim("db-2")
	w.wantSpread([]*corev1.Pod{first, third, start("db-4")}, byZone, 1, 1, 1)
}

func TestSizeFollowsTheOperatorsResource(t *testing.T) {
	w := newQuietWorld(t)
	w.addRoomForTwo()
	w.applyPolicy("whole", "start: All")
	w.declare(cnpgCluster, "other", "", "instances: 9")
	w.declare(cnpgCluster, "db", "", "instances: 3")
	w.cnpgInstance("db-1")
	w.wantNoVolume(w.awaitRefused("db-1", "3"))

	w.declare(cnpgCluster, "db", "", "instances: 2")
	w.awaitPod("db-1")
}

func TestCrunchyInstancesSpreadThoughEachHasItsOwnStatefulSet(t *testing.T) {
	t.Parallel()
	const prefix = " postgres-operator.crunchydata.com/"
	instances := []string{"db-one-x7kq", "db-one-b2mz", "db-two-9fjd"}
	for _, restored := range []bool{false, true} {
		t.Run(fmt.Sprint("restored=", restored), func(t *testing.T) {
			w := newWorld(t)
			tempted, cluster := w.temptingZoneA(), prefix+"cluster=db"
			w.declare(crunchyCluster, "db", "", "instances: [{name: one, replicas: 2}, {name: two}]")
			create := func(instance string, replicas int32) {
				labels := withLabels(cluster + prefix + "data=postgres" + prefix + "instance=" + instance)
				w.statefulSet(instance, replicas, labels, mountingClaims(instance+"-pgdata"), tempted)
			}
			claim := func(instance string) {
				w.labelledClaims(withLabels(cluster+prefix+"instance="+instance), instance+"-pgdata")
			}
			// Were they members, one of these would be sent to another zone.
			w.statefulSet("repo-host", 2, withLabels(cluster+prefix+"data=pgbackrest"), tempted)
			w.wantSpread(w.awaitRunning("repo-host", 2), byZone, 2)

			if !restored {
				for _, instance := range instances {
					claim(instance)
					create(instance, 1)
				}
				w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
				return
			}
			claim(instances[0])
			restore := w.awaitSucceeded(w.startJob("restore", mountingClaims(instances[0]+"-pgdata"), tempted,
				withLabels(cluster+prefix+"pgbackrest-restore="+prefix+"startup-instance="+instances[0])))
			create(instances[0], 1)
			for _, instance := range instances[1:] {
				claim(instance)
				create(instance, 0)
			}
			w.wantOn(w.awaitPod(instances[0]+"-0"), w.nodeOf(restore))
			for _, instance := range instances[1:] {
				w.scale(instance, 1)
			}
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
		})
	}
}
