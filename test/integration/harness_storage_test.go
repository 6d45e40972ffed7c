package integration

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/test/sandbox/csi"
)

// Every world has these two WaitForFirstConsumer classes.
const (
	local = "local"
	zonal = "zonal"
)

// addClass creates one more class of the simulated driver, changed by adjust.
func (w *world) addClass(name string, adjust func(*storagev1.StorageClass)) {
	w.t.Helper()
	sc := w.CSI.StorageClass(w.name(name))
	adjust(sc)
	_, err := w.Client.StorageV1().StorageClasses().Create(w.ctx, sc, metav1.CreateOptions{})
	w.must(err)
}

// addLocalPool gives a node a pool in a class, for what node.disk cannot say.
func (w *world) addLocalPool(class, node, size string, adjust ...func(*csi.Pool)) {
	w.t.Helper()
	pool := csi.LocalPool(w.name(class), w.name(node), resource.MustParse(size))
	for _, change := range adjust {
		change(&pool)
	}
	w.must(w.CSI.AddPool(w.ctx, pool))
}

func (w *world) addZonalPool(class, zone, size string) {
	w.t.Helper()
	w.must(w.CSI.AddPool(w.ctx, csi.ZonalPool(w.name(class), w.name(zone), resource.MustParse(size))))
}

func (w *world) claimSpec(class, size string) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(w.name(class)),
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources: corev1.VolumeResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(size)},
		},
	}
}

func (w *world) createClaim(claim *corev1.PersistentVolumeClaim) {
	w.t.Helper()
	_, err := w.Client.CoreV1().PersistentVolumeClaims(w.namespace).Create(w.ctx, claim, metav1.CreateOptions{})
	w.must(err)
}

func (w *world) deleteClaim(name string) {
	w.t.Helper()
	w.must(w.Client.CoreV1().PersistentVolumeClaims(w.namespace).Delete(w.ctx, name, metav1.DeleteOptions{}))
}

// addVolume creates an available volume outside any pool: on the node's zone for the class zonal, else on the node.
func (w *world) addVolume(name, class, node, size string) {
	w.t.Helper()
	key := corev1.LabelHostname
	if class == zonal {
		key = corev1.LabelTopologyZone
	}
	place := corev1.NodeSelectorRequirement{
		Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{w.nodes[w.name(node)].Labels[key]},
	}
	spec := w.claimSpec(class, size)
	_, err := w.Client.CoreV1().PersistentVolumes().Create(w.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: w.namespace + "-" + name},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName:       *spec.StorageClassName,
			AccessModes:            spec.AccessModes,
			Capacity:               spec.Resources.Requests,
			PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/" + name}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{place}}},
			}},
		},
	}, metav1.CreateOptions{})
	w.must(err)
}

// addData leaves what a set that once ran would have: a bound claim for each ordinal, at the given nodes.
func (w *world) addData(set, class string, nodes ...string) {
	w.t.Helper()
	for i, node := range nodes {
		name := "data-" + ordinal(set, i)
		w.addVolume(name, class, node, "1Gi")
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: w.claimSpec(class, "1Gi")}
		claim.Spec.VolumeName = w.namespace + "-" + name
		w.createClaim(claim)
	}
	for i := range nodes {
		w.awaitBound("data-" + ordinal(set, i))
	}
}

func (w *world) awaitClaimThat(name, what string, holds func(*corev1.PersistentVolumeClaim) bool) {
	w.t.Helper()
	w.eventually("claim "+name+" "+what, func() bool {
		claim, err := w.claims.PersistentVolumeClaims(w.namespace).Get(name)
		return err == nil && holds(claim)
	})
}

func (w *world) awaitBound(claim string) {
	w.t.Helper()
	w.awaitClaimThat(claim, "is bound", func(c *corev1.PersistentVolumeClaim) bool {
		return c.Status.Phase == corev1.ClaimBound
	})
}

func (w *world) getClaim(name string) *corev1.PersistentVolumeClaim {
	w.t.Helper()
	claim, err := w.Client.CoreV1().PersistentVolumeClaims(w.namespace).Get(w.ctx, name, metav1.GetOptions{})
	w.must(err)
	return claim
}

// selectedNode returns the node on which a scheduler has asked for a claim's volume, or "".
func selectedNode(claim *corev1.PersistentVolumeClaim) string {
	return claim.Annotations[volumehelper.AnnSelectedNode]
}

func hasOrAwaitsVolume(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" || selectedNode(claim) != ""
}

// awaitPublished waits until a pool of the class is published with exactly this much free.
func (w *world) awaitPublished(class, free string) {
	w.t.Helper()
	w.eventually("class "+class+" publishes "+free, func() bool {
		all, _ := w.capacities.List(labels.Everything()) // A cache does not fail.
		return slices.ContainsFunc(all, func(c *storagev1.CSIStorageCapacity) bool {
			return c.StorageClassName == w.name(class) && c.Capacity != nil && c.Capacity.Equal(resource.MustParse(free))
		})
	})
}

// wantNoVolume checks that no claim of the pod has a volume, or has asked for one.
func (w *world) wantNoVolume(pod *corev1.Pod) {
	w.t.Helper()
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim := w.getClaim(volume.PersistentVolumeClaim.ClaimName)
		if hasOrAwaitsVolume(claim) {
			w.t.Errorf("claim %s has volume %q and selected node %q, want neither",
				claim.Name, claim.Spec.VolumeName, selectedNode(claim))
		}
	}
}

func (w *world) wantNoFailedProvisioning() {
	w.t.Helper()
	if n := w.CSI.Failures(w.name(local)) + w.CSI.Failures(w.name(zonal)); n != 0 {
		w.t.Errorf("provisioning failed %d times, want 0", n)
	}
}

// publishedAfter delays a pool's figures of free space.
func publishedAfter(delay time.Duration) func(*csi.Pool) {
	return func(pool *csi.Pool) { pool.PublishDelay = delay }
}
