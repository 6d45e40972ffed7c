package moveplan

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Undoing is a move that is to be undone.
type Undoing struct {
	Tracked `json:",inline"`
	// From is the node that the member has left, or was to.
	From string `json:"from,omitempty"`
	// Effect says for people what undoing it does.
	Effect string `json:"effect"`
	// IsAsked is true if somebody has asked for that already.
	IsAsked bool `json:"alreadyAsked,omitempty"`
}

// Undo plans to undo the MemberMove of a name or, if there is none, that of the pod of that name. Whether the old volumes can still
// be used is left to the controller.
func Undo(cluster *snapshot.Snapshot, namespace, name string) (*Plan, error) {
	if cluster.LacksMoves(namespace) {
		return nil, fmt.Errorf("cannot list the MemberMoves of namespace %s; check your permissions, and -n", namespace)
	}
	m := findMove(cluster.MemberMoves(), namespace, name)
	if m == nil {
		return nil, fmt.Errorf("no MemberMove in namespace %s is named %s, or is for such a pod; kubectl get membermoves -A lists them",
			namespace, name)
	}

	plan := newPlan()
	switch {
	case m.Status.Phase == berth.MoveUndone:
		plan.Notes = []string{fmt.Sprintf("MemberMove %s is undone already.", m.Name)}
	case move.Ended(m):
		plan.Refused = []Refusal{{
			Namespace: namespace,
			Pod:       m.Spec.Pod,
			Group:     m.Status.Group,
			Reason:    HasEnded,
			Message:   fmt.Sprintf("MemberMove %s has ended as %s, and cannot be undone", m.Name, m.Status.Phase),
		}}
	default:
		isAsked := m.Annotations[berth.AnnotationUndo] == "true" || m.Status.Phase == berth.MoveUndoing
		plan.Undo = &Undoing{Tracked: *Track(m), From: m.Status.From, Effect: effectOfUndo(m), IsAsked: isAsked}
		plan.Notes = noteCordon(cluster, m)
	}
	return plan, nil
}

// findMove prefers, of a pod's moves, one that is under way, then one that waits, and then the latest.
func findMove(moves []*berth.MemberMove, namespace, name string) *berth.MemberMove {
	var ofPod []*berth.MemberMove
	for _, m := range moves {
		switch {
		case m.Namespace != namespace:
		case m.Name == name:
			return m
		case m.Spec.Pod == name || m.Status.Successor == name:
			ofPod = append(ofPod, m)
		}
	}
	if len(ofPod) == 0 {
		return nil
	}
	rank := func(m *berth.MemberMove) int {
		return slices.Index([]bool{move.UnderWay(m), !move.Ended(m), true}, true)
	}
	return slices.MinFunc(ofPod, func(a, b *berth.MemberMove) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
	})
}

// noteCordon warns that the member returns to a cordoned node, as happens when the move was part of an evacuation.
func noteCordon(cluster *snapshot.Snapshot, m *berth.MemberMove) []string {
	isCordoned := func(node *v1.Node) bool { return node.Name == m.Status.From && node.Spec.Unschedulable }
	goesBack := move.UnderWay(m) && m.Status.Method == berth.MethodRebuild
	if !goesBack || !slices.ContainsFunc(cluster.Nodes, isCordoned) {
		return nil
	}
	return []string{fmt.Sprintf("Node %s is cordoned. The member's next pod goes there all the same, and no later one.", m.Status.From)}
}

func effectOfUndo(m *berth.MemberMove) string {
	switch {
	case !move.UnderWay(m):
		return "The move is called off. If it has begun by then, the member gets its old volumes again."
	case m.Status.Method == berth.MethodEvict:
		return "The member keeps its volumes, and may return to the node that it has left."
	default:
		return "The member gets its old volumes again. If it has new claims, they are deleted with its pod, and their volumes are kept."
	}
}
