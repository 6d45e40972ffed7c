package move

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
)

// UsersOf returns the pods that mount any of some claims, by name.
func UsersOf(index *group.Index, claims []*v1.PersistentVolumeClaim) []*v1.Pod {
	var pods []*v1.Pod
	for _, claim := range claims {
		pods = append(pods, index.Mounting(claim)...)
	}
	slices.SortFunc(pods, func(a, b *v1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(pods)
}

// checkUsers waits for any other pod on the member's claims, such as a backup's. A claim is not removed while a pod that has a node
// mounts it, even one that has finished, and the member would be down for all that time.
func (t *trial) checkUsers() *Obstacle {
	if !t.rebuilds() {
		return nil
	}
	for _, pod := range UsersOf(t.Judge.Index, ClaimsOf(t.member)) {
		if pod.Spec.NodeName != "" && pod.Name != t.member.PodName() && pod.Name != t.move.Spec.Pod {
			return obstacle(InUse, "pod %s mounts a claim of %s too; delete it once it has finished", pod.Name, t.member.Name)
		}
	}
	return nil
}
