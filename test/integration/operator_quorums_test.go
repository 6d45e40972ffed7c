package integration

import (
	"fmt"
	"strings"
	"testing"
)

var (
	kafkaNodePool = customKind{group: "kafka.strimzi.io", version: "v1", kind: "KafkaNodePool", plural: "kafkanodepools"}
	mongoCluster  = customKind{group: "psmdb.percona.com", version: "v1", kind: "PerconaServerMongoDB", plural: "perconaservermongodbs"}
)

func TestStrimziControllersAndAllBrokersAreEachSpreadEvenly(t *testing.T) {
	t.Parallel()
	roles := map[string]string{"dual": "controller, broker", "plain": "broker"}
	for _, pools := range [][]string{{"dual", "plain"}, {"plain", "dual"}} {
		t.Run(pools[0]+" first", func(t *testing.T) {
			w := newWorld(t)
			tempted := w.temptingZoneA()
			labels := func(pool string) option {
				return withLabels("strimzi.io/cluster=db strimzi.io/component-type=kafka strimzi.io/pool-name=" + pool)
			}
			podName := func(pool, i int) string { return ordinal("db-"+pools[pool], 3*pool+i) }
			for _, pool := range pools {
				w.declare(kafkaNodePool, pool, "strimzi.io/cluster: db", "replicas: 3, roles: ["+roles[pool]+"]")
			}
			for p, pool := range pools {
				w.labelledClaims(labels(pool), "data-0-"+podName(p, 0), "data-0-"+podName(p, 1), "data-0-"+podName(p, 2))
			}
			// Each pool has its own pod set, so one can be placed whole before the other has a pod.
			for p, pool := range pools {
				for i := range 3 {
					w.pod(podName(p, i), labels(pool), mountingClaims("data-0-"+podName(p, i)), tempted,
						withLabels(fmt.Sprint("strimzi.io/broker-role=true strimzi.io/controller-role=", pool == "dual")))
				}
				w.awaitRunning("db-"+pool, 3)
			}

			w.wantSpread(w.awaitRunning("db-dual", 3), byZone, 1, 1, 1)
			w.wantSpread(w.awaitRunning("db", 6), byZone, 2, 2, 2)
		})
	}
}

func mongoLabels(component string) option {
	return withLabels("app.kubernetes.io/name=percona-server-mongodb app.kubernetes.io/instance=db " +
		"app.kubernetes.io/replset=rs0 app.kubernetes.io/component=" + component)
}

func TestMongoDBVotersSpreadInAnyOrderOfArrival(t *testing.T) {
	t.Parallel()
	for _, order := range []string{
		"nv-0 nv-1 rs-0 rs-1 rs-2", "rs-0 rs-1 nv-0 nv-1 rs-2", "rs-2 nv-1 rs-0 nv-0 rs-1",
	} {
		t.Run(order, func(t *testing.T) {
			w := newWorld(t)
			tempted := w.temptingZoneA()
			w.declare(mongoCluster, "db", "", "replsets: [{name: rs0, size: 3, nonvoting: {enabled: true, size: 2}}]")
			// A set is made only when its first pod is due, so until then only the resource tells of its members.
			create := map[string]func(){
				"rs": func() { w.statefulSet("db-rs", 3, mongoLabels("mongod"), parallel, gated, tempted) },
				"nv": func() { w.statefulSet("db-nv", 2, mongoLabels("nonVoting"), parallel, gated, tempted) },
			}
			for pod := range strings.FieldsSeq(order) {
				if set := pod[:2]; create[set] != nil {
					create[set]()
					delete(create, set)
				}
				w.ungate("db-" + pod)
				w.awaitPod("db-" + pod)
			}
			w.wantSpread(w.awaitRunning("db-rs", 3), byZone, 1, 1, 1)
			w.wantSpread(w.awaitRunning("db", 5), byZone, 2, 2, 1)
		})
	}
}

func TestPerconaMongoDBArbiterVotes(t *testing.T) {
	w := newWorld(t)
	tempted := w.temptingZoneA()
	w.declare(mongoCluster, "db", "",
		"replsets: [{name: rs0, size: 2, arbiter: {enabled: true, size: 1}, nonvoting: {enabled: true, size: 1}}]")
	w.statefulSet("voter-mongod", 2, mongoLabels("mongod"), tempted)
	w.statefulSet("voter-arbiter", 1, mongoLabels("arbiter"), volumes(), tempted)
	w.statefulSet("nv", 1, mongoLabels("nonVoting"), tempted)
	w.statefulSet("search", 2, mongoLabels("search"), tempted)

	w.wantSpread(w.awaitRunning("voter", 3), byZone, 1, 1, 1)
	w.wantSpread(append(w.awaitRunning("voter-mongod", 2), w.awaitPod("nv-0")), byZone, 1, 1, 1)
	w.wantSpread(w.awaitRunning("search", 2), byZone, 2)
}
