package placeholder

import (
	"cmp"
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"berth.dev/berth/internal/controller/groups"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/room"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A move's seat is for its successor. The scheduler promises it in the MemberMove's status for as long as it holds, so the seat
// has no clock and is not in the memory: it is read from the cache each time.
//
// It stands beside the seat that the member gets on its old node when it is evicted. That one lasts until the claims are
// deleted, since until then the move may give the member its place back.

// quotaRecheck is how often it is asked whether a move's seat is still beyond its quota. No event tells when that is forgotten.
const quotaRecheck = 30 * time.Second

func (r *Reconciler) watchMoves(ctx context.Context, mgr manager.Manager) (err error) {
	if !r.Moves {
		return nil
	}
	r.moves, err = groups.WatchOpenMoves(ctx, mgr.GetCache(), name, move.WantsRoom)
	if err != nil {
		return err
	}
	return r.moves.Observe(func(before, after *berth.MemberMove) {
		for _, m := range []*berth.MemberMove{before, after} {
			if m != nil && move.WantsRoom(m) {
				r.databases.Enqueue(move.KeyOf(m))
			}
		}
	})
}

// seatsOfMoves returns those that are promised in a database, without their placeholders.
func (r *Reconciler) seatsOfMoves(key group.Key) []*seat {
	var seats []*seat
	for _, m := range r.moves.List() {
		if move.KeyOf(m) != key {
			continue
		}
		if promise, isPromised := room.PromisedFor(m); isPromised {
			s := promisedSeat(key, promise, "", time.Time{})
			s.Move = m.Name
			s.move = m
			seats = append(seats, s)
		}
	}
	slices.SortFunc(seats, func(a, b *seat) int { return cmp.Compare(a.Move, b.Move) })
	return seats
}

// withSeatsOfMoves adds them to a database's other seats. The successor's pod may announce the very promise that its move has,
// and the two are then one seat, which is the move's.
func (r *Reconciler) withSeatsOfMoves(key group.Key, seats []*seat) []*seat {
	for _, s := range r.seatsOfMoves(key) {
		i := slices.IndexFunc(seats, func(other *seat) bool { return other.UID == s.UID })
		if i < 0 {
			seats = append(seats, s)
			continue
		}
		s.placeholder = seats[i].placeholder
		seats[i] = s
	}
	return seats
}

// endingOfMove is endingOf for a move's seat. seated are the members that have a seat of their own.
func (r *Reconciler) endingOfMove(db *group.Database, s *seat, seated sets.Set[*group.Member]) ending {
	switch {
	case s.move == nil:
		return endingMoveIsOver
	case r.Groups.Settings.Serves(v1.DefaultSchedulerName):
		return endingBerthIsDefault
	case r.memory.endingOf(s) == endingOverQuota:
		return endingOverQuota
	}
	next := move.Successor(db, s.move, r.moves.List())
	switch {
	case next == nil:
		return notEnding
	case seated.Has(next):
		return endingTakenOver
	case !r.stays(next.Pod) || isYetToLeave(next, s.move):
		return notEnding
	case next.Pod.Spec.NodeName != "":
		return endingBound
	case !r.Groups.Settings.Serves(next.Pod.Spec.SchedulerName):
		return endingOtherScheduler
	default:
		return notEnding
	}
}

// isYetToLeave is for a member that is only evicted. It is its own successor, also while it is still on its old node.
func isYetToLeave(member *group.Member, m *berth.MemberMove) bool {
	return m.Status.Method == berth.MethodEvict && member.Node != "" && member.Node == m.Status.From
}

// payersOfMove returns what is charged for the member of a move's seat already: its pod, or its successor's, and the seat on its
// old node if that is among those given. A member never runs in both places, so it pays once.
func (r *Reconciler) payersOfMove(s *seat, charged []*seat) []*v1.Pod {
	moves := r.moves.List()
	i := slices.IndexFunc(moves, func(m *berth.MemberMove) bool { return m.Namespace == s.Namespace && m.Name == s.Move })
	if i < 0 {
		return nil
	}
	db := r.Groups.Database(s.key())
	var pods []*v1.Pod
	for _, member := range []*group.Member{db.Member(moves[i].Status.Member), move.Successor(db, moves[i], moves)} {
		if member != nil && member.Pod != nil && !slices.Contains(pods, member.Pod) {
			pods = append(pods, member.Pod)
		}
	}
	for _, other := range charged {
		if !other.Promised && other.key() == s.key() && other.Member == moves[i].Status.Member {
			pods = append(pods, other.phantom())
		}
	}
	return pods
}
