// Package integration owns the tests of Berth's three programs against the sandbox's real control plane. A rule that can
// be tested without an API server is tested beside its code instead, and what needs real nodes is in package e2e.
//
// # Writing a test
//
// Add it to the file that is named for the behaviour, and name it for what must hold. A test builds a small cluster,
// creates a workload and waits for the outcome:
//
//	func TestAVoterWaitsForRoomInItsZone(t *testing.T) {
//		w := newQuietWorld(t)
//		w.addZones(zones{"a": 2, "b": 2, "c": 1}) // The nodes are a1, a2, b1, b2 and c1.
//		empty := w.fill("c1")
//		w.statefulSet("db", 3)
//		w.wantNoVolume(w.awaitRefused("db-2", "add room in zone "+w.name("c")))
//
//		empty()
//		w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
//	}
//
// Run it with go test ./test/integration -run NAME. The programs are built first if they are out of date. A test that
// fails logs its pods, claims and warnings, and the lines of Berth's log about them.
//
// # Worlds
//
// Each test runs in a world: a namespace, nodes and storage classes of its own. The nodes carry a taint and a label
// that only the world's pods tolerate and select, so worlds run side by side on one cluster. A test uses short names
// (node "a1", zone "a", class "local"); world.name gives the name that the API and Berth's messages use.
//
// Take the cheapest world that will do. Each marks the test as parallel.
//
//   - newWorld is on a shared cluster where Berth runs.
//   - newStockWorld is on the same cluster, and its pods go to the stock scheduler.
//   - newControlledWorld is on a shared cluster where berth-controller runs too.
//   - newQuietWorld is alone on its cluster. Use it to show that an event wakes a pod: elsewhere, another test's could.
//   - newPrivateWorld starts a cluster for the one test, which may then stop processes or give them other flags.
//   - newKarpenterWorld does so too, with no nodes and the real Karpenter. Only make e2e-autoscaler runs such tests.
//
// # Waiting
//
// A method named await... polls a condition, and ends the test if that never holds. One named want... checks, and does
// not wait for its claim to come true. Never sleep: for a new condition, use world.eventually.
//
// To show that a pod waits, use awaitRefused, or awaitOutcome for a set. They provoke a later scheduling cycle and check
// that it refuses the pod too. That edits the pod and costs the scheduler a cycle or two, so a test that counts writes,
// races a timeout or only orders its steps uses awaitFirstRefusal.
//
// # The harness
//
// It is in the files named harness_*_test.go:
//
//   - cluster, world: the clusters, and a test's part of one.
//   - nodes, storage, drivers: nodes and zones; classes, pools, claims and volumes; classes of each kind of driver.
//   - workloads, options: StatefulSets and pods, and what can be set on them.
//   - waiting, refusals, rest: conditions on pods and events, the later cycle, and Berth's queue at rest.
//   - contention, faults: full nodes and priorities; requests that the API server denies.
//   - operators: the objects that a database's operator would make.
//   - controller, programs: berth-controller; kubectl, helm, kubectl berth, logs and metrics.
package integration
