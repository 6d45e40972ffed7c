package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

var (
	mariaDB       = customKind{group: "k8s.mariadb.com", version: "v1alpha1", kind: "MariaDB", plural: "mariadbs"}
	valkeyCluster = customKind{group: "valkey.io", version: "v1alpha1", kind: "ValkeyCluster", plural: "valkeyclusters"}
)

// To restore a backup, the operator runs a Job for one member, grows the StatefulSet to it, and goes on to the next.
func TestMariaDBMembersFollowTheirRestoreJobsOntoThreeZones(t *testing.T) {
	w := newWorld(t)
	tempted := w.temptingZoneA()
	labels := withLabels("app.kubernetes.io/name=mariadb app.kubernetes.io/instance=db")
	w.declare(mariaDB, "db", "", "replicas: 3, galera: {enabled: true}")
	set := w.newStatefulSet("db", 1, []option{labels})
	claimOf := func(ordinal int) string { return fmt.Sprint(set.Spec.VolumeClaimTemplates[0].Name, "-db-", ordinal) }
	w.labelledClaims(labels, claimOf(0), claimOf(1), claimOf(2))

	var members []*corev1.Pod
	for ordinal := range 3 {
		name := fmt.Sprint("db-", ordinal)
		restore := w.awaitSucceeded(w.startJob(name+"-pb-init", labels, mountingClaims(claimOf(ordinal)), tempted))
		if ordinal == 0 {
			w.statefulSet("db", 1, labels, parallel, tempted)
		} else {
			w.scale("db", ordinal+1)
		}
		member := w.awaitPod(name)
		w.wantOn(member, w.nodeOf(restore))
		members = append(members, member)
	}
	w.wantSpread(members, byZone, 1, 1, 1)
}

func TestValkeyNodesSpreadThoughEachArrivesInItsOwnStatefulSet(t *testing.T) {
	w := newWorld(t)
	tempted := w.temptingZoneA()
	w.declare(valkeyCluster, "db", "", "shards: 3, replicas: 1")
	var primaries []*corev1.Pod
	for shard := range 3 {
		var nodes []*corev1.Pod
		for index := range 2 {
			name := fmt.Sprintf("db-%d-%d", shard, index)
			labels := withLabels(fmt.Sprintf("valkey.io/cluster=db valkey.io/shard-index=%d app.kubernetes.io/instance=%s", shard, name))
			claim := "valkey-" + name + "-data"
			w.labelledClaims(labels, claim)
			w.statefulSet("valkey-"+name, 1, labels, mountingClaims(claim), tempted)
			nodes = append(nodes, w.awaitPod("valkey-"+name+"-0"))
		}
		w.wantSpread(nodes, byZone, 1, 1)
		primaries = append(primaries, nodes[0])
	}
	w.wantSpread(primaries, byZone, 1, 1, 1)
}

func TestAChartsPrimaryAndItsReplicasKeepApart(t *testing.T) {
	w := newWorld(t)
	tempted := w.temptingZoneA()
	const chart = "app.kubernetes.io/name=postgresql app.kubernetes.io/instance=db app.kubernetes.io/component="
	w.statefulSet("db-primary", 1, withLabels(chart+"primary"), tempted)
	w.awaitPod("db-primary-0") // Nothing says yet that there will be replicas.
	w.statefulSet("db-read", 2, withLabels(chart+"read"), tempted)
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
}
