package evictions

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/scheduler/state/promises"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// byGroup has a number for each group of a database.
type byGroup [survival.MaxGroups]int

// standing is how a database is doing.
type standing struct {
	// spare is how many more members may go down. It is negative for a group that is short already.
	spare byGroup
	// members are the copies, by the UID of their pod. Any other pod of the database may be evicted freely.
	members map[types.UID]protected
}

// protected is a member that is a copy of the data.
type protected struct {
	// groups are those in which it has siblings. The only member of a group protects no quorum.
	groups survival.Groups
	up     bool
}

func (e *Evictions) standingOf(key group.Key) *standing {
	view := e.promises.View(key)
	size := sizes(view.Database)
	s := &standing{members: map[types.UID]protected{}}
	// What a known operator runs is a database, even in memory.
	if view.Recogniser == nil && !slices.ContainsFunc(view.Members, holdsData) {
		return s
	}

	type demand struct {
		group  int
		quorum berth.Quorum
	}
	reckoned := sets.New[demand]()
	var up, needed byGroup
	for _, member := range view.Members {
		if !isCopy(view, member) {
			continue
		}
		p := protected{up: member.Serving() && !e.Doomed(member.Pod)}
		// Policies select pods, so the members of one group can differ. The strictest counts.
		policy := e.profiles.Policy(view.Database, member.Pod)
		for g, quorum := range view.Quorums(policy.Quorum, member) {
			if !member.Groups.Has(g) || size[g] < 2 {
				continue
			}
			p.groups |= 1 << g
			asked := demand{group: g, quorum: quorum}
			if !reckoned.Has(asked) {
				reckoned.Insert(asked)
				toServe := view.Needed(g, quorum, view.CopiesAmong(view.Members, g))
				needed[g] = max(needed[g], view.NeededDuringEvictions(g, quorum, toServe))
			}
			if p.up {
				up[g]++
			}
		}
		s.members[member.Pod.UID] = p
	}

	needsUnknown := e.profiles.NeedsUnknown(view.Database)
	for g := range s.spare {
		s.spare[g] = up[g] - needed[g]
		if needsUnknown {
			s.spare[g] = min(s.spare[g], 0) // Any copy that is up may be one that its writes wait for.
		}
	}
	return s
}

// holdsData reports whether a member has a claim that outlasts its pod, or writes to its node's disk. A database in which
// none does loses nothing when its pods start elsewhere. In any other, even a member without data may have a vote.
func holdsData(member *group.Member) bool {
	if member.Pod == nil {
		return len(member.Claims) > 0
	}
	outlastsPod := func(claim *v1.PersistentVolumeClaim) bool { return !metav1.IsControlledBy(claim, member.Pod) }
	writesToNode := func(volume v1.Volume) bool { return volume.HostPath != nil && !isOnlyRead(member.Pod, volume.Name) }
	return slices.ContainsFunc(member.Claims, outlastsPod) || slices.ContainsFunc(member.Pod.Spec.Volumes, writesToNode)
}

// isOnlyRead reports whether a pod mounts a volume, and always read-only, as it would /etc/localtime.
func isOnlyRead(pod *v1.Pod, volume string) bool {
	isRead := false
	for container := range podutil.ContainerIter(&pod.Spec, podutil.AllContainers) {
		for _, mount := range container.VolumeMounts {
			if mount.Name != volume {
				continue
			}
			if !mount.ReadOnly {
				return false
			}
			isRead = true
		}
	}
	return isRead
}

func sizes(db *group.Database) (size byGroup) {
	for _, member := range db.Members {
		for g := range member.Groups.All() {
			size[g]++
		}
	}
	return size
}

// isCopy reports whether a member has a pod that is worth protecting. One that is at Permit or bootstrapping is no copy
// yet, and one that is terminating is going anyway.
func isCopy(view *promises.View, member *group.Member) bool {
	if member.Pod == nil || member.Pod.DeletionTimestamp != nil {
		return false
	}
	return !member.Bootstrapping && !view.Waiting.Has(member.Name)
}
