package objects

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/storage"
)

// HasAllVolumes reports whether a pod mounts claims that outlast it, and each has its volume or the node for it. Such a pod
// is coming back to its data. It costs a look-up for each claim, so the queue may ask.
func (c *Cache) HasAllVolumes(pod *v1.Pod) bool {
	claims, complete := c.LastingClaimsOf(pod)
	return complete && len(claims) > 0 && !slices.ContainsFunc(claims, storage.Unplaced)
}

// LastingClaimsOf is ClaimsOf without generic ephemeral volumes, whose claims are made anew for each pod.
func (c *Cache) LastingClaimsOf(pod *v1.Pod) (claims []*v1.PersistentVolumeClaim, complete bool) {
	complete = true
	for i := range pod.Spec.Volumes {
		source := pod.Spec.Volumes[i].PersistentVolumeClaim
		if source == nil {
			continue
		}
		claim := c.Claim(pod.Namespace, source.ClaimName)
		if claim == nil {
			complete = false
			continue
		}
		claims = append(claims, claim)
	}
	return claims, complete
}
