package group

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
)

// ClaimKeys returns the namespace/name of each claim that a pod mounts.
func ClaimKeys(pod *v1.Pod) (names []string) {
	for i := range pod.Spec.Volumes {
		if name := ClaimName(pod, &pod.Spec.Volumes[i]); name != "" {
			names = append(names, pod.Namespace+"/"+name)
		}
	}
	return names
}

// LastingClaimNames returns the names of the claims that a pod mounts and that outlast it, unlike those of ephemeral volumes.
func LastingClaimNames(pod *v1.Pod) (names []string) {
	for i := range pod.Spec.Volumes {
		if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
			names = append(names, source.ClaimName)
		}
	}
	return names
}

// ClaimName returns the name of the claim behind one of a pod's volumes, or "".
func ClaimName(pod *v1.Pod, volume *v1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, volume)
	}
	return ""
}

// ClaimsOf returns the claims that a pod mounts, each once, and whether all of them exist.
func (x *Index) ClaimsOf(pod *v1.Pod) (claims []*v1.PersistentVolumeClaim, complete bool) {
	complete = true
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		name := ClaimName(pod, volume)
		if name == "" {
			continue
		}
		claim := x.Claim(pod.Namespace, name)
		if claim == nil || madeForAnother(pod, volume, claim) {
			complete = false
			continue
		}
		claims = addClaim(claims, claim)
	}
	return claims, complete
}

// madeForAnother reports whether the claim of an ephemeral volume is not the pod's own, but that of an earlier pod of its
// name, say.
func madeForAnother(pod *v1.Pod, volume *v1.Volume, claim *v1.PersistentVolumeClaim) bool {
	return volume.Ephemeral != nil && ephemeral.VolumeIsForPod(pod, claim) != nil
}

func addClaim(claims []*v1.PersistentVolumeClaim, claim *v1.PersistentVolumeClaim) []*v1.PersistentVolumeClaim {
	if hasClaim(claims, claim.Name) {
		return claims
	}
	return append(claims, claim)
}

func hasClaim(claims []*v1.PersistentVolumeClaim, name string) bool {
	return slices.ContainsFunc(claims, func(c *v1.PersistentVolumeClaim) bool { return c.Name == name })
}

func mountsClaims(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return ClaimName(pod, &v) != "" })
}

// mounts reports whether a pod mounts the named claim.
func mounts(pod *v1.Pod, claim string) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return ClaimName(pod, &v) == claim })
}
