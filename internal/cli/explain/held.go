package explain

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/simulate"
	"berth.dev/berth/internal/source/objects"
	"berth.dev/berth/internal/text"
)

// explainPlaced answers for a pod that has a node. The attempt is the one that it would make after a restart, and if
// that is refused, the Reason is that refusal's.
func (e *Explanation) explainPlaced(sim *simulate.Simulation, attempt *simulate.Attempt) {
	fleet := sim.Cluster.Fleet()
	pin := pinOf(sim, attempt.Pod)
	e.Held = heldBy(pin, fleet, attempt.Node)

	switch {
	case attempt.Node == "":
		e.Why = "after a restart it would stay Pending: " + e.Why
	case pin.Pinned():
		e.Move = howToMove(sim.Cluster, attempt.Pod)
	}

	node, isKnown := fleet.Index(e.Node)
	if isKnown && attempt.Problem() != nil {
		e.Warning = attempt.Problem().Warning(node)
	}
}

// heldBy says what ties a pod to its place. nextNode is where a restart would put it, if anywhere.
func heldBy(pin group.Pin, fleet *topology.Fleet, nextNode string) string {
	switch {
	case !pin.Pinned() && nextNode != "":
		return "nothing: no volume ties it to a place, and after a restart Berth would put it on node " + nextNode
	case !pin.Pinned():
		return "nothing: no volume ties it to a place"
	case pin.Node != "":
		return fmt.Sprintf("claim %s has its volume on node %s, so it can run nowhere else", pin.Claim.Name, pin.Node)
	}
	held := fmt.Sprintf("claim %s has its volume where %s can reach it", pin.Claim.Name, text.Count(pin.Nodes.Len(), "node"))
	if domain := domainAround(pin.Nodes, fleet); domain != "" {
		held += ", in " + domain
	}
	return held
}

// domainAround names the narrowest labelled domain that has all the nodes, or returns "".
func domainAround(nodes *topology.NodeSet, fleet *topology.Fleet) string {
	if nodes.Len() == 0 {
		return ""
	}
	tree := fleet.Tree(topology.DefaultLevels())
	domain := tree.Reach(nodes).Anchor
	if domain == nil || domain.Value == "" {
		return ""
	}
	return tree.Describe(domain)
}

// howToMove says how to have a pod placed anew: by a move, or by deleting claims, and at what cost. It never names a claim that
// other pods use too, and is empty if such a claim would keep the pod on its node.
func howToMove(cluster *objects.Cache, pod *v1.Pod) string {
	fleet := cluster.Fleet()
	// db is nil for a pod that is in no group.
	var db *group.Database
	if id, isMember := cluster.Identify(pod); isMember {
		db = cluster.Resolve(id.Key, pod, fleet)
	}

	var toDelete []string
	var shared []*v1.PersistentVolumeClaim
	claims, _ := cluster.ClaimsOf(pod) // A claim that does not exist holds nothing.
	for _, claim := range claims {
		if isShared(cluster, db, claim) {
			shared = append(shared, claim)
			continue
		}
		if pin := cluster.PinOf([]*v1.PersistentVolumeClaim{claim}, fleet); pin.Claim != nil {
			toDelete = append(toDelete, "claim "+claim.Name)
		}
	}

	heldBySharedClaim := cluster.PinOf(shared, fleet).Node != ""
	if len(toDelete) == 0 || heldBySharedClaim {
		return ""
	}
	byHand := fmt.Sprintf("delete %s and the pod: it is placed anew, and %s", strings.Join(toDelete, ", "), costOfMove(db, fleet))
	if db == nil {
		return byHand
	}
	return fmt.Sprintf("run kubectl berth move -n %s %s, which checks first and keeps the old volumes. By hand, %s",
		pod.Namespace, pod.Name, byHand)
}

// isShared reports whether a claim of the subject's is also other pods'. db may be nil.
func isShared(cluster *objects.Cache, db *group.Database, claim *v1.PersistentVolumeClaim) bool {
	if db == nil {
		return len(cluster.Mounting(claim)) > 1
	}
	return slices.Contains(db.Subject.Shared, claim)
}

// costOfMove says what is lost with the subject's claims. db may be nil.
func costOfMove(db *group.Database, fleet *topology.Fleet) string {
	if db == nil {
		return "this deletes the only copy of the data, since the pod is in no group"
	}
	for _, member := range db.Members {
		sharesGroup := member.Groups&db.Subject.Groups != 0
		if sharesGroup && isUp(member, fleet) {
			return "loses its copy of the data"
		}
	}
	return "this deletes the only copy of the data that is up, since no other member is"
}

// isUp reports whether a member serves its copy on a ready node. The subject never does, as the simulation has taken it
// off its node.
func isUp(member *group.Member, fleet *topology.Fleet) bool {
	node, placed := fleet.Index(member.Node)
	return placed && !member.Lost && member.Serving() && topology.Ready(fleet.Node(node))
}
