package integration

import (
	"testing"

	storagev1 "k8s.io/api/storage/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

func TestPremadeVolumesCostNothing(t *testing.T) {
	t.Parallel()
	for name, storage := range map[string]string{
		"a class with no provisioner":       "static",
		"a class whose pools are too small": local,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addClass("static", func(sc *storagev1.StorageClass) { sc.Provisioner = volumehelper.NotSupportedProvisioner })
			for name, zone := range map[string]string{"a1": "a", "a2": "a", "b1": "b", "c1": "c"} {
				w.addNodes(node{name: name, zone: zone, disk: "1Gi"})
				w.addVolume(name, storage, name, "50Gi")
			}
			w.addNodes(node{name: "bare", zone: "c", disk: "1Gi"})

			w.statefulSet("db", 3, parallel, class(storage), volumes("50Gi"), preferring("a1", "a2", "bare"))
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)

			// One volume is left, and two pods want it.
			w.numberedPods("app", 2, class(storage), volumes("50Gi"))
			w.awaitOutcome("app", 1, 1)
			w.wantNoFailedProvisioning()
		})
	}
}

func TestImmediateVolumesAreFollowedIntoFullPools(t *testing.T) {
	const immediate = "immediate"
	w := newWorld(t)
	w.addClass(immediate, func(sc *storagev1.StorageClass) {
		sc.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
	})
	w.addZones(zones{"a": 2, "b": 2, "c": 2})
	for _, name := range []string{"a2", "b2", "c2"} {
		w.addLocalPool(immediate, name, "10Gi")
	}

	w.statefulSet("db", 3, parallel, class(immediate), volumes("10Gi"))
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
}

func TestZonalPoolIsSharedByItsNodes(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "a1", zone: "a"}, node{name: "a2", zone: "a"}, node{name: "a3", zone: "a"})
	w.addZonalPool(zonal, "a", "10Gi")
	w.CSI.HoldCapacity(w.name(zonal))

	w.numberedPods("app", 5, class(zonal), volumes("3Gi"))
	w.awaitOutcome("app", 3, 2)
	w.pod("last", class(zonal), volumes("1Gi"))
	w.awaitPod("last")
	w.wantNoFailedProvisioning()
}

func TestEphemeralVolumeIsCountedOnce(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "n", disk: "10Gi"})
	w.CSI.HoldCapacity(w.name(local))

	w.pod("too-large", ephemeralVolume("6Gi"), volumes("6Gi"))
	w.wantNoVolume(w.awaitRefused("too-large", "12Gi needed"))

	w.pod("scratch", ephemeralVolume("6Gi"))
	w.awaitPod("scratch")
	w.pod("last", volumes("4Gi"))
	w.awaitPod("last")
	w.pod("extra", volumes("1Gi"))
	w.awaitRefused("extra", "1Gi needed")
	w.wantNoFailedProvisioning()
}
