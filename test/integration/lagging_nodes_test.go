package integration

import (
	"testing"

	"berth.dev/berth/test/sandbox"
)

func TestANewMemberWaitsForTheZoneThatALaggingWatchHides(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	api := w.startProxy()
	w.addZones(zones{"a": 2, "b": 2})
	w.startBerth(sandbox.BerthOptions{Flags: []string{api.flag}})

	deliver := api.delayWatch("nodes")
	w.addZones(zones{"c": 1})
	w.statefulSet("db", 3, parallel)
	w.awaitWarning("db", "FailedScheduling", "the latest nodes")
	w.wantNoVolumes("db")

	deliver()
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
}

func TestANewMemberWaitsForTheNodePoolThatALaggingWatchHides(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	api := w.startProxy()
	w.must(w.Apply(w.ctx, "", []byte(nodePoolCRD)))
	w.addZones(zones{"a": 3})
	w.startBerth(sandbox.BerthOptions{Flags: []string{api.flag}})
	w.statefulSet("witness", 1) // Once it runs, Berth has listed the pools.
	w.awaitRunning("witness", 1)

	deliver := api.delayWatch("nodepools")
	w.addPoolOfThreeZones()
	w.statefulSet("db", 3)
	w.awaitWarning("db", "FailedScheduling", "the latest nodes that an autoscaler can add")
	w.wantNoVolumes("db")

	deliver()
	w.wantNoVolume(w.awaitRefused("db-1", "NodePool general"))
}
