package announce

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// mayConfine reports whether a claim is about to get a volume that only some nodes reach. A driver that has registered
// without topology makes none. Of any other provisioner, Berth cannot know beforehand.
func (a *Announcer) mayConfine(claim *v1.PersistentVolumeClaim, node string) bool {
	class := a.objects.ClassOf(claim)
	if claim.Spec.VolumeName != "" || !storage.Delayed(class) {
		return false
	}
	driver := a.objects.DriverOn(node, class.Provisioner)
	return driver == nil || len(driver.TopologyKeys) > 0
}

// promisesIn returns the promise to one member, and then those to its siblings by ordinal, as far as an announcement holds
// them. A sibling whose volume is on one node has had its turn.
func promisesIn(view *promises.View, self string) []room.Promise {
	var members []*group.Member
	for _, member := range view.Members {
		switch {
		case promisedNode(view, member) == "":
		case member.Name == self:
			members = slices.Insert(members, 0, member)
		case member.Pin.Node == "":
			members = append(members, member)
		}
	}
	members = members[:min(len(members), room.MostPromises)]

	var made []room.Promise
	for i, model := range view.Models(members) {
		if model.Pod == nil {
			continue
		}
		made = append(made, room.Promise{
			Member:        members[i].Name,
			Pod:           members[i].PodName(),
			Node:          promisedNode(view, members[i]),
			Requests:      room.Admitted(model.Pod),
			PriorityClass: model.Pod.Spec.PriorityClassName,
		})
	}
	return made
}

// promisedNode returns the node of a member's reservation or planned seat, or "".
func promisedNode(view *promises.View, member *group.Member) string {
	if member.Node == "" {
		return view.Planned[member.Name].Node
	}
	isReserved := member.Pod != nil && member.Pod.Spec.NodeName == ""
	if isReserved {
		return member.Node
	}
	return ""
}

// stillHolds reports whether a promise's member has that node yet, or has a volume there and so needs the room all the more.
func stillHolds(view *promises.View, promise room.Promise) bool {
	member := view.Member(promise.Member)
	if member == nil {
		return false
	}
	return member.Pin.Node == promise.Node || promisedNode(view, member) == promise.Node
}
