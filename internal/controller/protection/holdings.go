package protection

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/model/consolidation"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/model/room"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// byNode is an index of two stores. It files a pod under the nodes that it counts on, and a volume under each value that its
// affinity lists.
const byNode = "berth.dev/keeps-node"

// ofDirectory goes before a value under which only the volumes that are directories are filed. They may find their node by any
// label, while a label that many nodes share would bring up all the other volumes of a zone.
const ofDirectory = "directory "

func (r *Nodes) addIndexers() error {
	index := r.Groups.Index
	return errors.Join(index.Volumes.AddIndexers(indexers(valuesOf)), index.Pods.AddIndexers(indexers(r.countedOnBy)))
}

func indexers[T any](values func(*T) []string) cache.Indexers {
	return cache.Indexers{byNode: func(object any) ([]string, error) { return values(object.(*T)), nil }}
}

func filedUnder[T any](store cache.Indexer, values ...string) []*T {
	var found []*T
	for _, value := range values {
		objects, _ := store.ByIndex(byNode, value) // The index exists.
		for _, object := range objects {
			found = append(found, object.(*T))
		}
	}
	return found
}

func valuesOf(pv *v1.PersistentVolume) []string {
	var values []string
	for _, r := range consolidation.ListsOf(pv) {
		for _, value := range r.Values {
			values = append(values, value)
			if consolidation.IsDirectory(pv) && !prospect.IsZoneKey(r.Key) {
				values = append(values, ofDirectory+value)
			}
		}
	}
	return values
}

// countedOnBy returns the node that has been chosen for a member or a placeholder, or those on which a group will start once
// its other nodes have come. They may be empty until then. All that is in a pod's status, which a tenant cannot write.
func (r *Nodes) countedOnBy(pod *v1.Pod) []string {
	switch {
	case pod.Spec.NodeName != "":
		return nil
	case demand.IsUnderWay(pod) && (r.Is(controller.Placeholder, pod) || r.mayGetAVolume(pod)):
		return []string{pod.Status.NominatedNodeName}
	case demand.AnswerOn(pod).Hides():
		request, _ := demand.RequestOn(pod)
		return request.Planned
	default:
		return nil
	}
}

// mayGetAVolume goes by the pod alone, as an index must.
func (r *Nodes) mayGetAVolume(pod *v1.Pod) bool {
	return r.Groups.Settings.Serves(pod.Spec.SchedulerName) && len(group.ClaimKeys(pod)) > 0
}

// reasonToKeep says why a node must stay, or returns "".
func (r *Nodes) reasonToKeep(node *v1.Node) string {
	fleet := r.Groups.Fleet()
	values := []string{node.Name}
	for key, value := range node.Labels {
		if !fleet.NamesNode(key) {
			value = ofDirectory + value
		}
		values = append(values, value)
	}
	for _, pv := range filedUnder[v1.PersistentVolume](r.Groups.Index.Volumes, values...) {
		claim := r.claimOf(pv)
		// A record that is damaged counts too: its volume stays Retain, and may be a member's only copy.
		isKept := pv.Annotations[move.AnnotationKept] != ""
		switch {
		case claim == nil && !isKept:
		case !slices.Contains(consolidation.Holders(pv, fleet), node.Name):
		case isKept:
			return "it holds volume " + pv.Name + ", which a move has kept"
		case r.isMembers(claim, pv):
			return "it holds the volume of claim " + claim.Namespace + "/" + claim.Name
		}
	}
	if len(filedUnder[v1.Pod](r.Groups.Index.Pods, node.Name)) > 0 {
		return "a member is about to need it"
	}
	for _, m := range r.moves.List() {
		if m.Status.To == node.Name {
			return "it is the destination of MemberMove " + m.Namespace + "/" + m.Name
		}
	}
	return ""
}

// claimOf returns the claim that a volume is bound to, or nil.
func (r *Nodes) claimOf(pv *v1.PersistentVolume) *v1.PersistentVolumeClaim {
	ref := pv.Spec.ClaimRef
	if ref == nil {
		return nil
	}
	claim := r.Groups.Index.Claim(ref.Namespace, ref.Name)
	if claim == nil || (ref.UID != "" && ref.UID != claim.UID) {
		return nil
	}
	return claim
}

// isMembers reports whether a claim has the data of a member that Berth places. Its notes say so
// for as long as it exists: while the database is stopped, and after a scale-down that may be undone.
func (r *Nodes) isMembers(claim *v1.PersistentVolumeClaim, pv *v1.PersistentVolume) bool {
	index := r.Groups.Index
	_, volumeIsNoted := room.NoteOn(pv, claim)
	_, claimIsNoted := index.NoteOn(claim)
	if volumeIsNoted || claimIsNoted {
		return true
	}
	isBerths := func(member *group.Member) bool {
		set := member.StatefulSet()
		isInBerthsSet := set != nil && r.Groups.Settings.Serves(set.Spec.Template.Spec.SchedulerName)
		return isInBerthsSet || (member.Pod != nil && r.Groups.Settings.Serves(member.Pod.Spec.SchedulerName))
	}
	return slices.ContainsFunc(index.DatabasesOf(claim), func(key group.Key) bool {
		return slices.ContainsFunc(r.Groups.Database(key).Members, isBerths)
	})
}

// nodesConcernedBy returns the nodes for which one version of an object may be a reason to stay.
func (r *Nodes) nodesConcernedBy(object client.Object) []string {
	switch object := object.(type) {
	case *v1.PersistentVolume:
		return consolidation.Holders(object, r.Groups.Fleet())
	case *v1.PersistentVolumeClaim:
		if pv := r.Groups.Index.Volume(object.Spec.VolumeName); pv != nil {
			return r.nodesConcernedBy(pv)
		}
		return nil
	case *v1.Pod:
		nodes := r.countedOnBy(object)
		if !r.Groups.Settings.Serves(object.Spec.SchedulerName) {
			return nodes
		}
		claims, _ := r.Groups.Index.ClaimsOf(object) // One that is missing has its own event to come.
		for _, claim := range claims {
			nodes = append(nodes, r.nodesConcernedBy(claim)...)
		}
		return nodes
	case *appsv1.StatefulSet:
		return r.nodesOfSet(object)
	case *berth.MemberMove:
		if object.Status.To != "" {
			return []string{object.Status.To}
		}
		return nil
	default:
		return []string{object.GetName()}
	}
}

// nodesOfSet is for the claims that Berth has yet to note, which only their StatefulSet makes its own.
func (r *Nodes) nodesOfSet(set *appsv1.StatefulSet) []string {
	if !r.Groups.Settings.Serves(set.Spec.Template.Spec.SchedulerName) {
		return nil
	}
	var nodes []string
	for _, key := range r.Groups.Index.DatabasesOfSet(set) {
		for _, member := range r.Groups.Database(key).Members {
			for _, claim := range member.Claims {
				nodes = append(nodes, r.nodesConcernedBy(claim)...)
			}
		}
	}
	return nodes
}
