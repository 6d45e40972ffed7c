package integration

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/test/sandbox/csi"
)

// These tests are of how each kind of driver's figure is read. Each has a driver that Berth knows, with no annotation, and
// most have one that it does not know. Their class is named disk.
const (
	disk = "disk"

	topoLVM    = "topolvm.io"
	openEBSLVM = "local.csi.openebs.io"
	openEBSZFS = "zfs.csi.openebs.io"
)

func TestGrowthFindsAPoolThatHasMoreKeysThanItsVolume(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "n", disk: noDisk})
	w.addClassOf(disk, driver{
		provisioner: openEBSLVM, parameters: pairs{"volgroup": "vg"}, kind: csi.Kind{VolumeKeys: []string{corev1.LabelHostname}},
	})
	w.addLocalPool(disk, "n", "100Gi", func(pool *csi.Pool) { pool.Topology[worldKey] = w.id })
	w.pod("old", class(disk), volumes("10Gi"))
	w.awaitPod("old")
	w.awaitPublished(disk, "90Gi")

	w.CSI.HoldCapacity(w.name(disk))
	w.growClaim("data-old", "80Gi")
	w.awaitClaimThat("data-old", "has grown", func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.Status.Capacity.Storage().Equal(resource.MustParse("80Gi"))
	})
	w.pod("new", class(disk), volumes("50Gi"))
	w.awaitRefused("new", "50Gi needed", "20Gi at best")
	w.wantNoFailureIn(disk)
}

func TestClaimsAreNotSummedAgainstAFigureThatIsNoSum(t *testing.T) {
	t.Parallel()
	thin := csi.Kind{Thin: true}
	for name, d := range map[string]driver{
		"thin ZFS":          {provisioner: openEBSZFS, parameters: pairs{"poolname": "tank", "thinprovision": "yes"}, kind: thin},
		"two volume groups": {provisioner: openEBSLVM, parameters: pairs{"vgpattern": "vg.*"}},
		"annotated":         {provisioner: otherDriver, annotations: pairs{"berth.dev/capacity": "Each"}, kind: thin},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addClassOf(disk, d)
			for _, zone := range []string{"a", "b", "c"} {
				w.addNodes(node{name: zone, zone: zone, disk: noDisk})
				w.addLocalPool(disk, zone, "100Gi", withAnotherDisk("100Gi"))
			}
			w.pod("huge", class(disk), volumes("101Gi"))
			w.awaitFirstRefusal("huge", "101Gi needed", "100Gi at best")

			w.statefulSet("db", 3, parallel, class(disk), volumes("60Gi", "60Gi"))
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
			w.wantNoFailureIn(disk)
		})
	}
}

func TestClassesOfOnePoolAreChargedForEachOther(t *testing.T) {
	t.Parallel()
	const fileSystem = "csi.storage.k8s.io/fstype"
	shared := pairs{"berth.dev/pool": "nvme"}
	for name, drivers := range map[string][2]driver{
		"TopoLVM": {
			{provisioner: topoLVM, parameters: pairs{"topolvm.io/device-class": "ssd", fileSystem: "xfs"}},
			{provisioner: topoLVM, parameters: pairs{"topolvm.io/device-class": "ssd", fileSystem: "ext4"}},
		},
		"ZFS datasets": {
			{provisioner: openEBSZFS, parameters: pairs{"poolname": "tank/data"}},
			{provisioner: openEBSZFS, parameters: pairs{"poolname": "tank/logs"}},
		},
		"annotated": {{provisioner: otherDriver, annotations: shared}, {provisioner: otherDriver, annotations: shared}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addNodes(node{name: "n", disk: noDisk})
			w.addClassOf(disk, drivers[0])
			w.addClassOf("other", drivers[1])
			w.addLocalPool(disk, "n", "100Gi", w.sharedWith("other"), publishedAfter(time.Hour))

			w.pod("half", class("other"), volumes("60Gi"), gated)
			w.pod("both", class(disk), volumes("60Gi"), mounting("data-half"))
			w.wantNoVolume(w.awaitFirstRefusal("both", "120Gi needed", "shares its pool"))

			w.pod("first", class(disk), volumes("60Gi"))
			w.awaitPod("first")
			w.ungate("half")
			w.awaitRefused("half", "60Gi needed", "40Gi at best")
			w.wantNoFailureIn(disk, "other")
		})
	}
}

func TestClaimsAreChargedAsTheDriverRoundsThem(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "n", disk: noDisk})
	rounding := csi.Kind{RoundTo: resource.MustParse("1Gi")}
	w.addClassOf(disk, driver{provisioner: openEBSLVM, parameters: pairs{"volgroup": "vg"}, kind: rounding})
	w.addLocalPool(disk, "n", "5Gi", publishedAfter(time.Hour))
	w.numberedPods("app", 3, class(disk), volumes("1100Mi"))
	_, waiting := w.awaitOutcome("app", 2, 1)
	w.awaitFirstRefusal(waiting[0].Name, "2Gi needed")
	w.wantNoFailureIn(disk)
}

func TestAMalformedAnnotationOfAClassIsNamedUntilItIsMended(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "n"})
	w.addClassOf(disk, driver{provisioner: otherDriver, annotations: pairs{"berth.dev/capacity": "ignore"}, kind: csi.Kind{Thin: true}})
	w.addLocalPool(disk, "n", "0")
	w.statefulSet("db", 1, class(disk))
	w.statefulSet("neighbour", 1)
	w.awaitFirstRefusal("db-0", "storage class "+w.name(disk), `berth.dev/capacity is "ignore"`, "Sum, Each or Ignore")
	w.awaitPod("neighbour-0")

	w.annotateClass(disk, "berth.dev/capacity", "Ignore")
	w.awaitPod("db-0")

	// A member with data is never kept from it.
	w.annotateClass(disk, "berth.dev/capacity", "nonsense")
	w.deletePod("db-0")
	w.awaitPod("db-0")
}
