package mover

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Limits bound how many members are down for moves, and are being refilled, at one time.
type Limits struct {
	InAll        int
	PerNamespace int
}

// DefaultLimits leave turns for others while one namespace takes all that it may.
func DefaultLimits() Limits { return Limits{InAll: 5, PerNamespace: 3} }

// isRunning reports whether a move counts against the limits. One that has stalled would hold up the whole cluster.
func isRunning(m *berth.MemberMove) bool {
	return m.Status.Phase == berth.MoveReleasing || m.Status.Phase == berth.MoveRebuilding
}

// takesTurn reports whether a move is running or about to. One that waits for room or for its operator lets others pass.
func takesTurn(m *berth.MemberMove) bool {
	lacksRoom := meta.IsStatusConditionFalse(m.Status.Conditions, berth.ConditionRoomHeld)
	isNext := m.Status.Phase == berth.MoveWaiting && move.WantsRoom(m) && !lacksRoom && reasonOf(m) != reasonSwitchingOver
	return isNext || isRunning(m)
}

// checkTurn keeps all but the next few moves from asking for room, which nobody else could use meanwhile.
func (s *step) checkTurn(ctx context.Context) (*move.Obstacle, error) {
	for _, other := range s.moves {
		if other != s.stored && move.KeyOf(other) == move.KeyOf(s.move) && takesTurn(other) {
			return because(move.AnotherMove, "MemberMove %s of %s goes first", other.Name, other.Spec.Pod), nil
		}
	}
	all, err := listMoves(ctx, s.Client, metav1.NamespaceAll, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	elsewhere := slices.DeleteFunc(all, func(m *berth.MemberMove) bool { return m.Namespace == s.namespace })
	return s.checkLimits(slices.Concat(elsewhere, s.moves), takesTurn), nil
}

func (s *step) checkLimits(all []*berth.MemberMove, counts func(*berth.MemberMove) bool) *move.Obstacle {
	inAll := 0
	inNamespace := 0
	for _, other := range all {
		if other.UID == s.move.UID || !counts(other) {
			continue
		}
		inAll++
		if other.Namespace == s.namespace {
			inNamespace++
		}
	}
	switch {
	case inNamespace >= s.Limits.PerNamespace:
		return because(reasonQueued, "at most %d moves run at one time in a namespace", s.Limits.PerNamespace)
	// Otherwise a few slow refills elsewhere would leave a database short of a copy.
	case inAll >= s.Limits.InAll && !s.move.Status.Lost:
		return because(reasonQueued, "at most %d moves run at one time in the cluster", s.Limits.InAll)
	default:
		return nil
	}
}

// begin takes the database's lock, which is the phase Releasing. The limits are held on a fresh list.
func (s *step) begin(ctx context.Context) error {
	s.admission.Lock()
	defer s.admission.Unlock()
	// The cache is asked first, so that a hundred moves which get room at once do not each list all moves in every pass.
	for _, from := range []client.Reader{s.Client, s.Reader} {
		all, err := listMoves(ctx, from, metav1.NamespaceAll, client.UnsafeDisableDeepCopy)
		if err != nil {
			return err
		}
		if why := s.checkLimits(all, isRunning); why != nil {
			s.after(poll)
			return s.report(ctx, berth.MoveWaiting, why)
		}
	}
	return s.report(ctx, berth.MoveReleasing, because(reasonPreparing, "room is held on node %s", s.move.Status.To))
}

// queuedNamespaces returns those with a move that waits for its turn, the longest wait first.
func (r *Reconciler) queuedNamespaces(ctx context.Context) []string {
	all, _ := listMoves(ctx, r.Client, metav1.NamespaceAll, client.UnsafeDisableDeepCopy) // Each comes back by itself too.
	slices.SortFunc(all, func(a, b *berth.MemberMove) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	var namespaces []string
	seen := map[string]bool{}
	for _, m := range all {
		if reasonOf(m) == reasonQueued && !seen[m.Namespace] {
			seen[m.Namespace] = true
			namespaces = append(namespaces, m.Namespace)
		}
	}
	return namespaces
}

// reasonOf returns that of a move's condition Progressing.
func reasonOf(m *berth.MemberMove) move.Reason {
	progressing := meta.FindStatusCondition(m.Status.Conditions, berth.ConditionProgressing)
	if progressing == nil {
		return ""
	}
	return move.Reason(progressing.Reason)
}
