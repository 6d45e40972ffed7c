package explain

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/source/objects"
)

// isPrimary reports whether a pod, as the cluster has it, is its database's primary. A pod gets its role only once it runs, so
// until then its claims tell.
func isPrimary(cluster *objects.Cache, pod *v1.Pod) bool {
	if cluster.Recognisers.MarksPrimary(pod.Labels) {
		return true
	}
	claims, _ := cluster.ClaimsOf(pod) // One that does not exist marks nothing.
	return pod.Spec.NodeName == "" && claimsMarkPrimary(cluster, claims)
}

func claimsMarkPrimary(cluster *objects.Cache, claims []*v1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return cluster.Recognisers.MarksPrimary(claim.Labels) })
}

// explainPrimary amends the answer for a primary, so that nobody deletes its claims unawares.
func (e *Explanation) explainPrimary(cluster *objects.Cache, pod *v1.Pod) {
	if !isPrimary(cluster, pod) {
		return
	}
	if e.Membership != nil {
		e.Membership.Primary = true
	}
	if e.Move != "" {
		e.Move = "it is the primary, so switch over to another member first; then " + e.Move
	}
}
