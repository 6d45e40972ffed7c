package recognise

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// BootstrapKeys returns the labels of which any one marks a pod that serves no copy, among the pods that are labelled
// like the given ones: that of every Job's pod, and those of their operator.
func (s Set) BootstrapKeys(podLabels map[string]string) []string {
	keys := []string{batchv1.JobNameLabel}
	for _, r := range s {
		if r.pods.Matches(labels.Set(podLabels)) {
			keys = append(keys, r.BootstrapLabels...)
		}
	}
	return keys
}

// Bootstraps reports whether a pod works on a member's volumes, as one that clones or restores does, and serves no copy.
// Such a pod is Ready as soon as it runs. It asks every operator, since a pod that is grouped by label is still theirs.
func (s Set) Bootstraps(pod *metav1.ObjectMeta) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	ownedByJob := owner != nil && owner.Kind == "Job" && owner.APIVersion == batchv1.SchemeGroupVersion.String()
	if ownedByJob {
		return true
	}
	return slices.ContainsFunc(s.BootstrapKeys(pod.Labels), func(key string) bool { return metav1.HasLabel(*pod, key) })
}

// Unfilled reports whether an operator marks a claim as holding no copy yet.
func (s Set) Unfilled(claim *metav1.ObjectMeta) bool {
	for _, r := range s {
		if r.Claims == nil {
			continue
		}
		for key, unfilled := range r.Claims.UnfilledAnnotations {
			value, annotated := claim.Annotations[key]
			if annotated && value == unfilled {
				return true
			}
		}
	}
	return false
}
