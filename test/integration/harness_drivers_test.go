package integration

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/test/sandbox/csi"
)

// driver describes a storage class, and how the simulated driver behaves for it.
type driver struct {
	provisioner             string
	parameters, annotations pairs
	kind                    csi.Kind
	// silent drivers publish no capacity.
	silent bool
}

type pairs = map[string]string

// These two are drivers that Berth does not know.
const (
	otherDriver       = "other.sandbox.berth.dev"
	otherSilentDriver = "sandbox.berth.dev/silent"
)

// addClassOf creates a class of a driver. It has no pools yet.
func (w *world) addClassOf(name string, d driver) {
	w.t.Helper()
	w.must(w.CSI.AddProvisioner(w.ctx, d.provisioner, !d.silent))
	w.must(w.CSI.SetKind(w.name(name), d.kind))
	w.addClass(name, func(class *storagev1.StorageClass) {
		class.Provisioner = d.provisioner
		class.Parameters = d.parameters
		class.Annotations = d.annotations
	})
}

// annotateClass sets an annotation of a class.
func (w *world) annotateClass(name, key, value string) {
	w.t.Helper()
	patch := []byte(`{"metadata": {"annotations": {"` + key + `": "` + value + `"}}}`)
	_, err := w.Client.StorageV1().StorageClasses().Patch(w.ctx, w.name(name), types.MergePatchType, patch, metav1.PatchOptions{})
	w.must(err)
}

// growClaim has a claim ask for a larger size.
func (w *world) growClaim(name, size string) {
	w.t.Helper()
	patch := []byte(`{"spec": {"resources": {"requests": {"storage": "` + size + `"}}}}`)
	_, err := w.Client.CoreV1().PersistentVolumeClaims(w.namespace).Patch(w.ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	w.must(err)
}

// addClone creates a claim that is to be a clone of another.
func (w *world) addClone(name, class, size, source string) {
	w.t.Helper()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: w.claimSpec(class, size)}
	claim.Spec.DataSource = &corev1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: source}
	w.createClaim(claim)
}

// mounting adds a claim that exists.
func mounting(claim string) option {
	return func(l *workload) {
		l.Spec.Volumes = append(l.Spec.Volumes, corev1.Volume{Name: claim, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
		}})
	}
}

// sharedWith makes a pool serve one more class.
func (w *world) sharedWith(class string) func(*csi.Pool) {
	return func(pool *csi.Pool) { pool.SharedWith = append(pool.SharedWith, w.name(class)) }
}

func withAnotherDisk(size string) func(*csi.Pool) {
	return func(pool *csi.Pool) { pool.MoreDisks = append(pool.MoreDisks, resource.MustParse(size)) }
}

func unpublished(pool *csi.Pool) { pool.Unpublished = true }

// wantNoFailureIn checks that the driver has refused no volume of the classes.
func (w *world) wantNoFailureIn(classes ...string) {
	w.t.Helper()
	for _, class := range classes {
		if n := w.CSI.Failures(w.name(class)); n != 0 {
			w.t.Errorf("provisioning in class %s failed %d times, want 0", class, n)
		}
	}
}
