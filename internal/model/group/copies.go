package group

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// Serving reports whether the member is a copy that is up, as far as its pod can tell.
func (m *Member) Serving() bool {
	return m.Pod != nil && !m.Bootstrapping && m.Pod.DeletionTimestamp == nil && podutil.IsPodReady(m.Pod)
}

// Bootstraps reports whether a pod only works on its member's volumes, and serves no copy.
func (x *Index) Bootstraps(pod *v1.Pod) bool { return x.Recognisers.Bootstraps(&pod.ObjectMeta) }

func (x *Index) bootstrapping(m *Member) bool {
	if m.Pod != nil && x.Bootstraps(m.Pod) {
		return true
	}
	if m.Pod != nil && podutil.IsPodReady(m.Pod) {
		return false // An operator can be late to mark the claims of a database that runs.
	}
	return slices.ContainsFunc(m.Claims, func(claim *v1.PersistentVolumeClaim) bool { return x.Recognisers.Unfilled(&claim.ObjectMeta) })
}

// outranks reports whether a member's pod stays the one that stands for it when a later one is found. A Job that runs
// beside the database, on its volumes, must not hide the copy.
func (x *Index) outranks(current, later *v1.Pod) bool {
	return current != nil && current.DeletionTimestamp == nil && !x.Bootstraps(current) && x.Bootstraps(later)
}
