package noderequest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A move that finds no room waits as a pod does, and has the request and the answer in its status. Its successor has no pod that
// an autoscaler could see, so nothing is hidden.

// hasBusiness reports whether a move has a request, or an answer that is out of date without one.
func hasBusiness(m *berth.MemberMove) bool {
	_, isAsking := requestOf(m)
	state := demand.AnswerOnMove(m).State
	keepsItsClock := state == demand.Withdrawn && move.WantsRoom(m)
	return isAsking || (state != "" && !keepsItsClock)
}

// requestOf returns a move's request, unless the move has room by now, or wants none.
func requestOf(m *berth.MemberMove) (request demand.Request, found bool) {
	if !move.WantsRoom(m) || hasRoom(m) || m.DeletionTimestamp != nil {
		return demand.Request{}, false
	}
	return demand.RequestOnMove(m)
}

func hasRoom(m *berth.MemberMove) bool {
	return meta.IsStatusConditionTrue(m.Status.Conditions, berth.ConditionRoomHeld)
}

func moveHandler() handler.TypedEventHandler[client.Object, string] {
	return onEachVersion(func(q queue, object client.Object) {
		m := object.(*berth.MemberMove)
		switch {
		case !hasBusiness(m):
		case hasRoom(m):
			// Once its placeholder fills the node, its stand-in no longer fits there, and would be bought another.
			q.Add(name)
		default:
			q.AddAfter(name, gather)
		}
	})
}

// waitingMoves sorts the moves that concern the controller.
func (r *Reconciler) waitingMoves(now time.Time) (waiters []*waiter, others []*berth.MemberMove) {
	moves := r.moves.List()
	slices.SortFunc(moves, func(a, b *berth.MemberMove) int { return cmp.Compare(a.Name, b.Name) })
	for _, m := range moves {
		request, isAsking := requestOf(m)
		if !isAsking || r.successorAsks(m, moves) {
			others = append(others, m)
			continue
		}
		w := r.newWaiter(request, demand.AnswerOnMove(m), now)
		w.move = m
		waiters = append(waiters, w)
	}
	return waiters, others
}

// successorAsks reports whether a move's successor has a pod with a request of its own. It may have another name than the
// member, and the two would then be bought a node each.
func (r *Reconciler) successorAsks(m *berth.MemberMove, others []*berth.MemberMove) bool {
	if !move.UnderWay(m) {
		return false
	}
	next := move.Successor(r.Groups.Database(move.KeyOf(m)), m, others)
	if next == nil || !isWaiting(next.Pod) {
		return false
	}
	_, asks := demand.RequestOn(next.Pod)
	return asks
}

// needOfMove returns a waiting move's need, unless the pod that its request names is gone.
func (r *Reconciler) needOfMove(w *waiter) (n need, found bool) {
	want := w.request.Wants[0]
	model := r.Groups.Index.Pod(w.move.Namespace, want.Pod)
	if model == nil {
		return need{}, false
	}
	// The successor takes the share of the quota that the member's pod has.
	member := r.Groups.Database(move.KeyOf(w.move)).Member(w.move.Status.Member)
	want.Absent = member == nil || member.Pod == nil
	return need{Want: want, request: &w.request, model: modelOf(want, model), move: w.move}, true
}

// hostLeft returns the node that a need's member is being moved from, and must not return to, or "".
func (n need) hostLeft() string {
	if n.move == nil || n.move.Status.Lost {
		return ""
	}
	return n.move.Status.From
}

// besideItself leaves out the member that a need's move takes away. It holds no place against its own successor.
func (n need) besideItself(members []*group.Member) []*group.Member {
	if n.move == nil {
		return members
	}
	return slices.DeleteFunc(slices.Clone(members), func(member *group.Member) bool { return member.Name == n.move.Status.Member })
}

// answerMove is answerPod for a move. Its stand-in waits until the answer is stored, since that starts the clock.
func (r *Reconciler) answerMove(ctx context.Context, db *database, w *waiter, budget writeBudget) (mayShow bool, err error) {
	answer := r.answerTo(db, w)
	isWritten, err := r.writeAnswer(ctx, w.move, answer, budget)
	if isWritten {
		r.tell(ctx, db, w, answer)
	}
	return answer.State != demand.Asked || !w.isNew || isWritten, err
}

// concludeMove tidies up after a move that does not wait for a new node. While it wants room it may lose what it has got, and
// then goes on with its clock.
func (r *Reconciler) concludeMove(ctx context.Context, m *berth.MemberMove, budget writeBudget) error {
	old := demand.AnswerOnMove(m)
	var answer demand.Answer
	if move.WantsRoom(m) && !old.Since.IsZero() {
		answer = withdrawn(old)
	}
	isWritten, err := r.writeAnswer(ctx, m, answer, budget)
	if isWritten && hasRoom(m) && old.State == demand.Asked {
		r.metrics.attempts.WithLabelValues(outcomeMet).Inc()
	}
	return err
}

// writeAnswer writes a changed answer, unless the move has changed meanwhile: it may no longer be cleared to go ahead.
func (r *Reconciler) writeAnswer(ctx context.Context, old *berth.MemberMove, answer demand.Answer, budget writeBudget) (bool, error) {
	last := demand.AnswerOnMove(old)
	isSame := last.State == answer.State && last.Message == answer.Message && last.Since.Equal(answer.Since)
	if isSame || budget[old.Namespace] >= writesPerPass {
		return false, nil
	}
	budget[old.Namespace]++
	klog.FromContext(ctx).V(2).Info("Answering a request for a node", "move", klog.KObj(old), "state", answer.State, "reason", answer.Message)
	m := old.DeepCopy()
	r.dated(answer, last).WriteTo(m)
	err := r.Client.Status().Update(ctx, m)
	if ignoreOutdated(err) != nil {
		return false, fmt.Errorf("answering MemberMove %s: %w", klog.KObj(old), err)
	}
	return err == nil, nil
}
