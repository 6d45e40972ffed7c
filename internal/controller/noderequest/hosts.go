package noderequest

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	nodeutil "k8s.io/component-helpers/node/util"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"berth.dev/berth/internal/model/demand"
)

// manyHosts is the length from which a stand-in's list of hosts leaves out those that are too full for it anyway. One of
// those may free up and still refuse the member, which then gets its node only in the next attempt.
const manyHosts = 200

// refusingHosts returns the host names of the nodes that have refused the member, and that its stand-in might fit.
func (r *Reconciler) refusingHosts(s *standIn) []string {
	fleet := r.Groups.Fleet()
	pod := r.podFor(s, nil)
	selects := nodeaffinity.GetRequiredNodeAffinity(pod)
	taken := s.takenHosts()
	var refusing []*v1.Node
	for i := range fleet.Len() {
		node := r.Groups.Node(fleet.Node(i).Name)
		if node == nil || node.Labels[v1.LabelHostname] == "" {
			continue
		}
		isSelected, _ := selects.Match(node) // A term that does not parse selects no node.
		hasHadItsChance := !arrivalOf(node).After(s.since) && !demand.IsStarting(node, fleet, r.Clock.Now())
		if isSelected && (hasHadItsChance || slices.Contains(taken, node.Name)) {
			refusing = append(refusing, node)
		}
	}
	if len(refusing) >= manyHosts {
		free := r.Groups.FreeRoom()
		// The node that a member is being moved from is about to have just the room for it.
		isTooFull := func(node *v1.Node) bool { return node.Name != s.hostLeft() && !free.Has(pod, node.Name) }
		refusing = slices.DeleteFunc(refusing, isTooFull)
	}
	hosts := make([]string, len(refusing))
	for i, node := range refusing {
		hosts[i] = node.Labels[v1.LabelHostname]
	}
	return hosts
}

// arrivalOf returns when a node first became ready, as far as it tells. One that has only come back is not new.
func arrivalOf(node *v1.Node) time.Time {
	created := node.CreationTimestamp.Time
	_, ready := nodeutil.GetNodeCondition(&node.Status, v1.NodeReady)
	if ready == nil || ready.LastTransitionTime.Time.Before(created) || ready.LastTransitionTime.Sub(created) > demand.StartUp {
		return created
	}
	return ready.LastTransitionTime.Time
}
