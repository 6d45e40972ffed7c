package integration

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/test/sandbox/csi"
)

// sharing creates a claim that many nodes may mount, and gives it to every pod.
func sharing(class string) option {
	return func(l *workload) {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "backups"}, Spec: l.claimSpec(class, "1Gi")}
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
		l.createClaim(claim)
		l.Spec.Volumes = append(l.Spec.Volumes, corev1.Volume{Name: "backups", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}})
	}
}

// addNetworkClass adds a class whose volumes every node of the world reaches, and that has no node affinity.
func (w *world) addNetworkClass() string {
	w.t.Helper()
	const network = "network"
	w.addClass(network, func(*storagev1.StorageClass) {})
	w.must(w.CSI.AddPool(w.ctx, csi.Pool{Class: w.name(network), Size: resource.MustParse("1Ti")}))
	return network
}

func TestAClaimThatMembersSharePinsNobody(t *testing.T) {
	t.Parallel()
	for _, data := range []string{local, zonal} {
		t.Run(data, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 3, "b": 1, "c": 1})
			w.statefulSet("db", 3, parallel, class(data), sharing(w.addNetworkClass()), preferring("a1", "a2", "a3"))
			w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
		})
	}
}

func TestMembersSpreadWithinReachOfTheirSharedVolume(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 3, "b": 3, "c": 3})
	w.statefulSet("db", 3, parallel, sharing(zonal))
	pods := w.awaitRunning("db", 3)
	w.wantSpread(pods, byZone, 3)
	w.wantSpread(pods, byNode, 1, 1, 1)
}

func TestAGroupWithDataOnNetworkVolumesIsNotNewAgain(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1, "c": 1})
	w.startOnlyWhole()
	w.statefulSet("db", 3, parallel, oneANode, class(w.addNetworkClass()))
	w.awaitRunning("db", 3)
	w.scale("db", 0)
	w.awaitRunning("db", 0)

	w.fill("c1")
	w.scale("db", 3)
	w.awaitOutcome("db", 2, 1)
}
