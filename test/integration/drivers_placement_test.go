package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/test/sandbox/csi"
)

// These tests are of where each kind of driver's volumes live, and of the choice among the nodes that fit.

var (
	following     = csi.Kind{Follows: true}
	longhornLocal = driver{
		provisioner: "driver.longhorn.io", parameters: pairs{"numberOfReplicas": "1", "dataLocality": "best-effort"}, kind: following,
	}

	directories  = csi.Kind{HostPath: true, Thin: true}
	localSilents = map[string]driver{
		"local-path": {provisioner: "rancher.io/local-path", kind: directories, silent: true},
		"annotated":  {provisioner: otherSilentDriver, annotations: pairs{"berth.dev/node-local": "true"}, kind: directories, silent: true},
	}
)

func TestAVolumeThatFollowsItsPodHasAHomeAndNeedsRoomElsewhere(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		driver driver
		// restart replaces the pod db-0, or makes the first.
		restart func(w *world, first bool)
	}{
		"a member on Longhorn":          {longhornLocal, restartMember},
		"a member on another driver":    {driver{provisioner: otherDriver, kind: following}, restartMember},
		"a pod in no group on Longhorn": {longhornLocal, restartLonePod},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addNodes(node{name: "home", disk: noDisk}, node{name: "small", disk: noDisk}, node{name: "large", disk: noDisk})
			w.addClassOf(disk, test.driver)
			w.addLocalPool(disk, "home", "100Gi")
			w.addLocalPool(disk, "small", "20Gi")
			w.addLocalPool(disk, "large", "150Gi")
			uncordonLarge := w.cordon("large")
			test.restart(w, true)
			w.wantOn(w.awaitPod("db-0"), "home")

			uncordonHome := w.cordon("home")
			test.restart(w, false)
			w.awaitFirstRefusal("db-0", "100Gi needed", "20Gi at best", "its data is rebuilt")
			uncordonLarge()
			w.wantOn(w.awaitPod("db-0"), "large")
			w.awaitPublished(disk, "50Gi")

			// Its new home has no room for a second copy, and the old one has room again and is preferred.
			uncordonHome()
			w.awaitNodeThat("home", "is back", func(n *corev1.Node) bool { return !n.Spec.Unschedulable })
			test.restart(w, false)
			w.wantOn(w.awaitPod("db-0"), "large")
		})
	}
}

func restartMember(w *world, first bool) {
	if first {
		w.statefulSet("db", 1, class(disk), volumes("100Gi"), preferring("home", "small"))
		return
	}
	w.deletePod("db-0")
}

func restartLonePod(w *world, first bool) {
	if first {
		w.createClaim(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: w.claimSpec(disk, "100Gi")})
	} else {
		w.deletePod("db-0")
	}
	w.pod("db-0", mounting("data"), preferring("home", "small"))
}

func TestAMemberGoesWithoutItsDataOnceItHasWaitedForRoom(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "home", disk: noDisk}, node{name: "small", disk: noDisk})
	w.addClassOf(disk, longhornLocal)
	w.addLocalPool(disk, "home", "100Gi")
	w.addLocalPool(disk, "small", "20Gi")
	w.applyPolicy("patience", `returnTimeout: 4s`)
	w.statefulSet("db", 1, class(disk), volumes("100Gi"))
	w.wantOn(w.awaitPod("db-0"), "home")

	uncordon := w.cordon("home")
	w.deletePod("db-0")
	w.wantOn(w.awaitPod("db-0"), "small")
	w.eventually("the volume has a note of its home", func() bool {
		pv, err := w.Client.CoreV1().PersistentVolumes().Get(w.ctx, w.getClaim("data-db-0").Spec.VolumeName, metav1.GetOptions{})
		return err == nil && pv.Annotations["berth.dev/home"] == w.name("home")
	})

	// Its data has stayed behind, so it needs no room to go back.
	uncordon()
	w.awaitNodeThat("home", "is back", func(n *corev1.Node) bool { return !n.Spec.Unschedulable })
	w.deletePod("db-0")
	w.wantOn(w.awaitPod("db-0"), "home")
}

func TestAVolumesHomeIsFoundWhenItsClassIsAnnotated(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "home", disk: noDisk}, node{name: "large", disk: noDisk})
	w.addClassOf(disk, driver{provisioner: otherDriver, annotations: pairs{"berth.dev/node-local": "false"}, kind: following})
	w.addLocalPool(disk, "home", "100Gi")
	w.addLocalPool(disk, "large", "250Gi")
	restartLonePod(w, true)
	w.wantOn(w.awaitPod("db-0"), "home")
	uncordon := w.cordon("home")
	restartLonePod(w, false)
	w.wantOn(w.awaitPod("db-0"), "large")
	uncordon()

	// The witness's refusal changes once the scheduler has seen both annotations.
	w.pod("witness", class(disk), volumes("300Gi"), confinedTo("home"))
	w.awaitFirstRefusal("witness", "300Gi needed")
	w.annotateClass(disk, "berth.dev/node-local", "true")
	w.annotateClass(disk, "berth.dev/capacity", "nonsense")
	w.awaitRefused("witness", "nonsense")
	restartLonePod(w, false)
	w.wantOn(w.awaitPod("db-0"), "large")
}

func TestNoLocalVolumeIsMadeWithoutAQuorumThoughNoCapacityIsPublished(t *testing.T) {
	t.Parallel()
	for name, d := range localSilents {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addClassOf(disk, d)
			w.addZonesWithRoomOnlyInA(unpublished)
			w.statefulSet("db", 3, class(disk))
			w.wantNoVolume(w.awaitRefused("db-0", "needs room for 2 of its 3 members"))
		})
	}
}

func TestLonghornsVolumesAreNotLocalThoughItsPoolsAre(t *testing.T) {
	w := newWorld(t)
	w.addClassOf(disk, longhornLocal)
	w.addZonesWithRoomOnlyInA()
	w.statefulSet("db", 3, class(disk))
	w.wantOn(w.awaitPod("db-0"), "a")
}

// addZonesWithRoomOnlyInA adds a node with a pool of the class disk in each of three zones, and takes the CPU of two.
func (w *world) addZonesWithRoomOnlyInA(adjust ...func(*csi.Pool)) {
	w.t.Helper()
	for _, zone := range []string{"a", "b", "c"} {
		w.addNodes(node{name: zone, zone: zone, disk: noDisk})
		w.addLocalPool(disk, zone, "100Gi", adjust...)
	}
	w.fill("b")
	w.fill("c")
}

func TestVolumesAreSpreadByTheBytesClaimedWhereNoCapacityIsPublished(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		driver driver
		create func(w *world, name string, options ...option)
	}{
		"members":          {localSilents["local-path"], func(w *world, name string, options ...option) { w.statefulSet(name, 1, options...) }},
		"pods in no group": {localSilents["annotated"], (*world).pod},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addClassOf(disk, test.driver)
			for _, name := range []string{"a", "b", "c"} {
				w.addNodes(node{name: name, disk: noDisk})
				w.addLocalPool(disk, name, "1Ti", unpublished)
			}
			w.occupy("b", cpu("6"))
			w.occupy("c", cpu("6"))
			for i := range 6 {
				test.create(w, fmt.Sprint("db-", i), class(disk), volumes("100Gi"))
			}
			w.wantSpread(w.awaitRunning("db", 6), byNode, 2, 2, 2)
		})
	}
}

func TestAClaimTakesThePremadeVolumeThatFitsBest(t *testing.T) {
	w := newWorld(t)
	w.addClass(disk, func(class *storagev1.StorageClass) { class.Provisioner = volumehelper.NotSupportedProvisioner })
	for _, zone := range []string{"a", "b", "c", "d"} {
		w.addNodes(node{name: zone + "-small", zone: zone, disk: noDisk}, node{name: zone + "-large", zone: zone, disk: noDisk})
		w.addVolume(zone+"-large", disk, zone+"-large", "1Ti")
		w.addVolume(zone+"-small", disk, zone+"-small", "10Gi")
		w.occupy(zone+"-small", cpu("4"))
	}
	w.statefulSet("db", 3, parallel, class(disk), volumes("5Gi"))
	pods := w.awaitRunning("db", 3)
	w.pod("lone", class(disk), volumes("5Gi"))
	for _, pod := range append(pods, w.awaitPod("lone")) {
		w.wantOn(pod, w.zoneOf(pod)+"-small")
	}
}

func TestACloneIsTriedAtItsSourceFirst(t *testing.T) {
	t.Parallel()
	for name, provisioner := range map[string]string{"TopoLVM": topoLVM, "another driver": otherDriver} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addCloneSource(provisioner)
			w.addClone("data-db-0", disk, "10Gi", "data-source")
			w.statefulSet("db", 1, class(disk), volumes("10Gi"), preferring("b"))
			w.addClone("copy", disk, "10Gi", "data-source")
			w.pod("lone", mounting("copy"), preferring("b"))
			w.wantOn(w.awaitPod("db-0"), "a")
			w.wantOn(w.awaitPod("lone"), "a")
			w.wantNoFailureIn(disk)
		})
	}
}

func TestACloneWaitsForItsSourceIfItsDriverCanMakeItNowhereElse(t *testing.T) {
	w := newWorld(t)
	w.addCloneSource(topoLVM)
	uncordon := w.cordon("a")
	w.addClone("copy", disk, "10Gi", "data-source")
	w.pod("lone", mounting("copy"))
	w.wantNoVolume(w.awaitFirstRefusal("lone", "makes a clone only where claim data-source has its volume", "uncordon"))

	uncordon()
	w.wantOn(w.awaitPod("lone"), "a")
	w.wantNoFailureIn(disk)
}

func TestACloneAndAPlainClaimAreNotMadeOnDifferentNodes(t *testing.T) {
	t.Parallel()
	for name, provisioner := range map[string]string{"TopoLVM": topoLVM, "another driver": otherDriver} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addCloneSource(provisioner)
			w.pod("late", class(disk), volumes("10Gi"), confinedTo("a"), gated)
			w.addClone("copy", disk, "10Gi", "data-late")
			w.pod("lone", class(disk), volumes("10Gi"), mounting("copy"), preferring("b"))
			w.wantNoVolume(w.awaitFirstRefusal("lone", "a clone of claim data-late", "until that is bound"))

			w.ungate("late")
			w.wantOn(w.awaitPod("lone"), "a")
			w.wantNoFailureIn(disk)
		})
	}
}

func TestMembersThatAreAllClonesOfOneVolumeAreNotLeftWaitingForOtherNodes(t *testing.T) {
	w := newWorld(t)
	w.addCloneSource(topoLVM)
	w.addClone("data-db-0", disk, "10Gi", "data-source")
	w.addClone("data-db-1", disk, "10Gi", "data-source")
	w.statefulSet("db", 2, class(disk), volumes("10Gi"))
	w.wantSpread(w.awaitRunning("db", 2), byNode, 2)
	w.awaitWarning("db-1", placementDegraded)
	w.wantNoFailureIn(disk)
}

// addCloneSource adds the nodes a and b, and the claim data-source on a.
func (w *world) addCloneSource(provisioner string) {
	w.t.Helper()
	w.addClassOf(disk, driver{provisioner: provisioner, kind: csi.Kind{ClonesAtSource: true}})
	for _, name := range []string{"a", "b"} {
		w.addNodes(node{name: name, disk: noDisk})
		w.addLocalPool(disk, name, "100Gi")
	}
	w.pod("source", class(disk), volumes("10Gi"), confinedTo("a"))
	w.awaitPod("source")
}
