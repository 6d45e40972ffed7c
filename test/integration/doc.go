// Package integration tests berth-scheduler against the sandbox's real control plane.
//
// Each test runs in a world: a namespace, nodes and storage classes of its own. The nodes carry a taint and a label
// that only the world's pods tolerate and select, so worlds run side by side on one cluster. A test uses short names
// (node "a1", zone "a", class "local"); world.name gives the name that the API and Berth's messages use.
//
//	w := newWorld(t)
//	w.addZones(zones{"a": 8, "b": 2, "c": 2})
//	w.statefulSet("db", 5, parallel)
//	w.wantSpread(w.awaitRunning("db", 5), byZone, 2, 2, 1)
//
// The files named harness_*_test.go are the harness, and the others are named for the behaviour that they test.
package integration
