package objects

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/storage"
)

// HasAllVolumes reports whether a pod mounts claims, and each has its volume or the node for it. Such a pod is coming
// back to its data. It costs a look-up for each claim, so the queue may ask.
func (c *Cache) HasAllVolumes(pod *v1.Pod) bool {
	claims, complete := c.ClaimsOf(pod)
	return complete && len(claims) > 0 && !slices.ContainsFunc(claims, storage.Unplaced)
}
