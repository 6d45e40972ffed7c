package moving

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/room"
	"berth.dev/berth/internal/scheduler/ask"
	"berth.dev/berth/internal/scheduler/planner"
	"berth.dev/berth/internal/scheduler/state/moves"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The reasons of RoomHeld and Steered.
const (
	reasonSeated  = "Seated"
	reasonTaken   = "Taken"
	reasonNoRoom  = "NoRoom"
	reasonSteered = "Steered"
)

// answer brings a move's seat up to date, and returns the status that the move should have. m is nil if it is gone. The caller has
// the turn.
func (mv *mover) answer(ctx context.Context, ref moves.Ref, m *berth.MemberMove) (*status, error) {
	s := mv.state
	if m == nil {
		mv.release(ref)
		return nil, nil //nolint:nilnil // There is nothing to write on.
	}
	next := statusOf(m, s.Clock.Now())
	if m.Status.Phase == berth.MoveWaiting {
		next.remove(berth.ConditionSteered) // Its marks are gone again.
	}
	if counting := move.Counting(s.Moves.Of(ref.Database), m.Status.Member); counting != m {
		mv.release(ref)
		next.removeMessages()
		if counting != nil && move.WantsRoom(m) && !hasReleased(m) {
			next.refuse("MemberMove " + counting.Name + ", which is newer, has the room for " + m.Status.Member)
		}
		return next, nil
	}

	nodes, err := mv.nodes(ctx, m)
	if err != nil {
		return nil, err
	}
	successor := planner.FindSuccessor(s, m)
	// A pod that is being bound has passed the check of its claims, maybe before they were marked.
	if m.Status.Phase == berth.MoveReleasing && mv.seesMarks(m) && !successor.Binding {
		next.set(berth.ConditionSteered, metav1.ConditionTrue, reasonSteered, "The member's next pod will be kept from its old place")
	}
	switch {
	case successor.Arrived != nil:
		mv.release(ref)
		next.noteArrival(successor)
		return next, nil
	case successor.Model.Pod == nil:
		mv.release(ref)
		next.refuse(refusal.SuccessorUnknown{Member: m.Status.Member}.Words().Message)
		return next, nil
	}

	placing, isOurs := mv.profiles[s.Profiles.Placing(successor.Model.Pod)]
	if !isOurs {
		// Another installation of Berth may be answering.
		mv.release(ref)
		return statusOf(m, s.Clock.Now()), nil
	}
	seating, err := successor.Seat(ctx, placing.probes, nodes)
	if err != nil {
		return nil, err
	}
	if seating.Node != "" {
		next.hold(successor, seating.Node)
		return next, nil
	}
	next.refuse(seating.Refusal.Words().Message)
	if seating.Decision == nil {
		return next, nil
	}
	if request := ask.ForMove(ctx, s, placing.handle, seating.Decision); request != nil {
		next.setAsOnPod(request.Condition())
	}
	return next, nil
}

func hasReleased(m *berth.MemberMove) bool {
	return m.Status.Phase == berth.MoveRebuilding || m.Status.Phase == berth.MoveStalled
}

// release ends a move's seat and its subscriptions.
func (mv *mover) release(ref moves.Ref) {
	mv.state.Promises.UnseatMove(ref.Database, ref.UID)
	mv.state.Waker.Forget(moves.StandInUID(ref.UID))
}

// seesMarks reports whether no pod can be placed with a claim that a move gives up.
func (mv *mover) seesMarks(m *berth.MemberMove) bool {
	isOpen := func(listed berth.MovedClaim) bool {
		claim := mv.state.Objects.Claim(m.Namespace, listed.Name)
		return claim != nil && claim.UID == listed.UID && move.MarkOn(claim) == ""
	}
	return m.Status.Method == berth.MethodEvict || !slices.ContainsFunc(m.Status.Claims, isOpen)
}

// hold says that a successor has its seat on a node.
func (st *status) hold(successor *planner.Successor, node string) {
	wasHeld := meta.IsStatusConditionTrue(st.before.Conditions, berth.ConditionRoomHeld)
	message := "Room is kept on node " + node
	switch {
	case wasHeld && st.before.To == node:
		message = meta.FindStatusCondition(st.before.Conditions, berth.ConditionRoomHeld).Message
	case wasHeld && st.before.To != "":
		message += ", since node " + st.before.To + " no longer suits"
	}
	st.To = node
	st.set(berth.ConditionRoomHeld, metav1.ConditionTrue, reasonSeated, message)
	st.remove(moves.ConditionWanted)

	pod := successor.Model.Pod
	promise := room.Promise{
		Member:        successor.Move.Status.Member,
		Pod:           successor.Move.Spec.Pod,
		Node:          node,
		Requests:      room.Admitted(pod),
		PriorityClass: pod.Spec.PriorityClassName,
	}
	st.setAsOnPod(room.Announcement{Promises: []room.Promise{promise}}.Condition())
}

// refuse says that there is no seat.
func (st *status) refuse(why string) {
	st.To = ""
	st.set(berth.ConditionRoomHeld, metav1.ConditionFalse, reasonNoRoom, why)
	st.remove(moves.ConditionPromised)
	st.remove(moves.ConditionWanted)
}

// noteArrival leaves status.to to the controller. The promise stands while the successor is being bound to its node.
func (st *status) noteArrival(successor *planner.Successor) {
	st.remove(moves.ConditionWanted)
	if successor.Binding && successor.Arrived.Node == st.To {
		return
	}
	st.remove(moves.ConditionPromised)
	if !successor.Binding {
		st.set(berth.ConditionRoomHeld, metav1.ConditionTrue, reasonTaken, "The new member has its node")
	}
}
