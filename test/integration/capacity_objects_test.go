package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/sandbox"
	"berth.dev/berth/test/sandbox/csi"
)

// addSilentNode adds the node n, whose large disk the driver does not publish, and returns the selector for it.
func addSilentNode(w *world) *metav1.LabelSelector {
	w.t.Helper()
	w.addNodes(node{name: "n", disk: noDisk})
	w.addLocalPool(local, "n", "100Gi", func(pool *csi.Pool) { pool.Unpublished = true })
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: w.name("n")}}
}

func publish(w *world, capacity *storagev1.CSIStorageCapacity) {
	w.t.Helper()
	capacity.GenerateName, capacity.StorageClassName = "capacity-", w.name(local)
	_, err := w.Client.StorageV1().CSIStorageCapacities(w.namespace).Create(w.ctx, capacity, metav1.CreateOptions{})
	w.must(err)
}

func TestEachFieldOfACapacityObjectMayBeAbsent(t *testing.T) {
	t.Parallel()
	tenGi := new(resource.MustParse("10Gi"))
	for name, tc := range map[string]struct {
		capacity, maximum    *resource.Quantity
		everywhere           bool
		wantRun, wantRefused []string
	}{
		"only maximumVolumeSize limits each claim and not the sum": {
			maximum: tenGi, wantRun: []string{"10Gi", "10Gi"}, wantRefused: []string{"11Gi"},
		},
		"only capacity limits the sum": {
			capacity: tenGi, wantRun: []string{"1Gi"}, wantRefused: []string{"6Gi", "6Gi"},
		},
		"with both fields a claim must fit the smaller": {
			capacity: new(resource.MustParse("50Gi")), maximum: tenGi,
			wantRun: []string{"10Gi", "10Gi"}, wantRefused: []string{"11Gi"},
		},
		"an empty topology is within reach of every node": {
			capacity: tenGi, everywhere: true, wantRun: []string{"1Gi"}, wantRefused: []string{"11Gi"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			topology := addSilentNode(w)
			if tc.everywhere {
				topology = &metav1.LabelSelector{}
			}
			publish(w, &storagev1.CSIStorageCapacity{
				NodeTopology: topology, Capacity: tc.capacity, MaximumVolumeSize: tc.maximum,
			})

			w.pod("fits", volumes(tc.wantRun...))
			w.awaitPod("fits")
			w.pod("too-large", volumes(tc.wantRefused...))
			w.wantNoVolume(w.awaitRefused("too-large", "Gi needed"))
		})
	}
}

func TestNoUsableCapacityObjectMeansNoRoom(t *testing.T) {
	t.Parallel()
	for name, withoutTopology := range map[string]bool{"missing": false, "without a topology": true} {
		t.Run(name, func(t *testing.T) {
			w := newQuietWorld(t)
			topology, plenty := addSilentNode(w), new(resource.MustParse("100Gi"))
			if withoutTopology {
				publish(w, &storagev1.CSIStorageCapacity{Capacity: plenty})
			}
			w.statefulSet("db", 1)
			w.wantNoVolume(w.awaitRefused("db-0", "no published capacity"))

			publish(w, &storagev1.CSIStorageCapacity{Capacity: plenty, NodeTopology: topology})
			w.awaitPod("db-0")
		})
	}
}

func TestDriverThatTracksNoCapacityDoesNotBlock(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{CSI: csi.Options{NoCapacityTracking: true}})
	w.startBerth(sandbox.BerthOptions{})
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.statefulSet("db", 3, parallel)
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
}
