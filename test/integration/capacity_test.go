package integration

import (
	"fmt"
	"testing"
	"time"
)

// oneReplica makes the pod db-0 in each of the two ways that Berth treats differently.
var oneReplica = map[string]func(*world, ...option){
	"a member":          func(w *world, options ...option) { w.statefulSet("db", 1, options...) },
	"a pod in no group": func(w *world, options ...option) { w.pod("db-0", options...) },
}

func TestClaimsOfAPodAreSummed(t *testing.T) {
	t.Parallel()
	for name, create := range oneReplica {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addNodes(node{name: "small", disk: "100Gi"}, node{name: "large", disk: "200Gi"})
			create(w, volumes("80Gi", "40Gi"), preferring("small"))
			w.wantOn(w.awaitPod("db-0"), "large")
			w.wantNoFailedProvisioning()
		})
	}
}

func TestNothingIsProvisionedUnlessAllFits(t *testing.T) {
	t.Parallel()
	for name, create := range oneReplica {
		t.Run(name, func(t *testing.T) {
			w := newQuietWorld(t)
			w.addNodes(node{name: "tiny", disk: "50Gi"}, node{name: "small", disk: "100Gi"})
			create(w, volumes("80Gi", "40Gi"))
			w.wantNoVolume(w.awaitRefused("db-0", "120Gi needed", "100Gi at best"))

			w.addNodes(node{name: "large", disk: "200Gi"})
			w.wantOn(w.awaitPod("db-0"), "large")
			w.wantNoFailedProvisioning()
		})
	}
}

func TestBurstDoesNotOverbookADisk(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "n", disk: noDisk})
	w.addLocalPool(local, "n", "10Gi", publishedAfter(30*time.Second))
	w.numberedPods("app", 5, volumes("3Gi"))
	w.awaitOutcome("app", 3, 2)

	w.awaitPublished(local, "1Gi")
	_, waiting := w.awaitOutcome("app", 3, 2)
	for _, pod := range waiting {
		w.wantNoVolume(pod)
	}
	w.wantNoFailedProvisioning()
}

func TestOldFigureDoesNotEndTheChargeForNewerVolumes(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "n", disk: "10Gi"})
	w.CSI.HoldCapacity(w.name(local))
	w.numberedPods("app", 3, volumes("3Gi"))
	w.awaitRunning("app", 3)

	// Each figure arrives after all three volumes were made, and only the last includes them all.
	for i, free := range []string{"7Gi", "4Gi", "1Gi"} {
		w.must(w.CSI.PublishNext(w.ctx, w.name(local)))
		w.awaitPublished(local, free)
		w.pod(ordinal("late", i), volumes("3Gi"))
		w.awaitRefused(ordinal("late", i), "3Gi needed")
	}
	w.wantNoFailedProvisioning()
}

func TestEveryMemberFindsTheOneNodeWithRoom(t *testing.T) {
	t.Parallel()
	const groups = 8
	for name, policy := range podPolicies {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for _, zone := range []string{"a", "b", "c"} {
				for i := range groups {
					w.addNodes(node{name: fmt.Sprint(zone, i), zone: zone, disk: noDisk})
					w.addLocalPool(local, fmt.Sprint(zone, i), "100Gi", publishedAfter(5*time.Second))
				}
			}
			for i := range groups {
				w.statefulSet(fmt.Sprint("db", i), 3, policy, volumes("60Gi", "30Gi"))
			}
			for i := range groups {
				w.wantSpread(w.awaitRunning(fmt.Sprint("db", i), 3), byZone, 1, 1, 1)
			}
			w.wantNoFailedProvisioning()
		})
	}
}

func TestDiskFillsToTheEndWhileTheDriverCatchesUp(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "n", disk: noDisk})
	w.addLocalPool(local, "n", "10Gi", publishedAfter(1500*time.Millisecond))
	for i := range 5 {
		wave := fmt.Sprint("wave", i)
		w.numberedPods(wave, 2, volumes("1Gi"))
		w.awaitRunning(wave, 2)
	}

	w.pod("extra", volumes("1Gi"))
	w.awaitRefused("extra", "1Gi needed")
	w.wantNoFailedProvisioning()
}

func TestPublishedVolumesAreNotChargedTwice(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "n", disk: "10Gi"})
	release := w.CSI.HoldCapacity(w.name(local))
	w.numberedPods("app", 3, volumes("2Gi"))
	w.awaitRunning("app", 3)

	release() // One figure now covers all three.
	w.awaitPublished(local, "4Gi")
	w.pod("last", volumes("4Gi"))
	w.awaitPod("last")
	w.wantNoFailedProvisioning()
}

func TestFreedSpaceWakesAWaitingPod(t *testing.T) {
	w := newQuietWorld(t)
	w.addNodes(node{name: "n", disk: "10Gi"})
	w.pod("old", volumes("10Gi"))
	w.awaitPod("old")
	w.pod("new", volumes("10Gi"))
	w.awaitRefused("new", "10Gi needed")

	w.deletePod("old")
	w.deleteClaim("data-old")
	w.awaitPod("new")
	w.wantNoFailedProvisioning()
}

// The pool never shows room for the second claim twice over: once as the member's own charge, and once as free.
func TestRoomForTheRestOfAPinnedMemberWakesIt(t *testing.T) {
	w := newQuietWorld(t)
	w.addNodes(node{name: "a1", zone: "a", disk: "50Gi"})
	w.pod("other", volumes("20Gi"))
	w.awaitPod("other")
	w.awaitPublished(local, "30Gi")
	w.addData("db", local, "a1")
	w.statefulSet("db", 1, volumes("1Gi", "40Gi"))
	w.awaitRefused("db-0", "40Gi needed")

	w.deletePod("other")
	w.deleteClaim("data-other")
	w.awaitPod("db-0")
}

func TestAMuchEmptierDiskOutweighsALittleCPU(t *testing.T) {
	t.Parallel()
	for name, create := range oneReplica {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addNodes(node{name: "full", disk: "100Gi"}, node{name: "empty", disk: "100Gi"})
			w.pod("old", volumes("80Gi"), confinedTo("full"), cpu("100m"))
			w.awaitPod("old")
			w.awaitPublished(local, "20Gi")
			w.occupy("empty", cpu("600m"))
			create(w, volumes("10Gi"))
			w.wantOn(w.awaitPod("db-0"), "empty")
		})
	}
}
