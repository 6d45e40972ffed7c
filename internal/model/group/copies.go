package group

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Serving reports whether the member is a copy that is up, as far as its pod can tell.
func (m *Member) Serving() bool {
	return live(m.Pod) && !m.Bootstrapping && podutil.IsPodReady(m.Pod)
}

// Bootstraps reports whether a pod of a database only works on its member's volumes, and serves no copy.
func (x *Index) Bootstraps(db *Database, pod *v1.Pod) bool {
	isMarked := slices.ContainsFunc(db.Shape.BootstrapLabels, func(key string) bool { return metav1.HasLabel(pod.ObjectMeta, key) })
	return isMarked || x.Recognisers.Bootstraps(&pod.ObjectMeta) || x.onlyByClaims(pod)
}

// bootstrapping works out Member.Bootstrapping.
func (r *resolver) bootstrapping(m *Member) bool {
	if m.Pod != nil && r.Bootstraps(r.db, m.Pod) {
		return true
	}
	if m.Pod != nil && podutil.IsPodReady(m.Pod) {
		return false // An operator can be late to mark the claims of a database that runs.
	}
	return slices.ContainsFunc(m.Claims, func(claim *v1.PersistentVolumeClaim) bool { return r.Recognisers.Unfilled(&claim.ObjectMeta) })
}

// outranks reports whether a member's pod stays the one that stands for it when a later one is found. A Job that runs
// beside the database, on its volumes, must not hide the copy.
func (r *resolver) outranks(current, later *v1.Pod) bool {
	return live(current) && !r.Bootstraps(r.db, current) && r.Bootstraps(r.db, later)
}

// live reports whether a pod exists and is not terminating.
func live(pod *v1.Pod) bool { return pod != nil && pod.DeletionTimestamp == nil }

// Finished reports whether a pod has ended for good, and so takes no room.
func Finished(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
}

// lost works out Member.Lost, once the member's pin is known.
func (m *Member) lost() bool { return m.Pin.Gone != "" || m.givenUp() }

// givenUp reports whether the member is retiring, or its data is deleted or being deleted.
func (m *Member) givenUp() bool {
	if m.Pod != nil && retiring(m.Pod) {
		return true
	}
	return slices.ContainsFunc(m.Claims, endsMember)
}

func endsMember(claim *v1.PersistentVolumeClaim) bool {
	return claim.DeletionTimestamp != nil || claim.Status.Phase == v1.ClaimLost || retiring(claim)
}

func retiring(obj metav1.Object) bool {
	return obj.GetAnnotations()[berth.AnnotationRetiring] == "true"
}
