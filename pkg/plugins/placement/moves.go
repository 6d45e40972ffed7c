package placement

import (
	"berth.dev/berth/internal/model/move"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/cycle"
	"berth.dev/berth/internal/scheduler/requeue"
)

// checkMarks refuses a pod that mounts a claim which a move is about to delete. It goes by the claims alone, so it holds where
// MemberMoves cannot be read.
func (pl *plugin) checkMarks(candidate *cycle.Candidate) refusal.Refusal {
	if move.FirstMarked(candidate.Storage.Claims) == nil {
		return nil
	}
	// The mark may have gone since the candidate was made, so the claims are read again after the subscription.
	pl.state.Waker.Subscribe(candidate.Pod, requeue.Database(candidate.Key))
	claims, _ := pl.state.Objects.ClaimsOf(candidate.Pod) // One that is missing has no mark.
	claim := move.FirstMarked(claims)
	if claim == nil {
		pl.state.Waker.Wake(requeue.Database(candidate.Key))
		return refusal.ClaimUnseen{}
	}
	return refusal.ClaimMarked{Namespace: claim.Namespace, Claim: claim.Name, Move: move.MarkOn(claim), Annotation: move.AnnotationMark}
}

// checkUndoing refuses a member whose move is being undone. The candidate must have joined its database.
func (pl *plugin) checkUndoing(candidate *cycle.Candidate) refusal.Refusal {
	m := move.Undoing(pl.state.Moves.Of(candidate.Key), candidate.Member)
	if m == nil {
		return nil
	}
	return refusal.MoveUndoing{Namespace: m.Namespace, Move: m.Name, Member: candidate.Member}
}

// isHeldForAMove reports whether a candidate, which may be nil, waits for a move and not for a node.
func isHeldForAMove(candidate *cycle.Candidate) bool {
	if candidate == nil {
		return false
	}
	switch candidate.Refusal().(type) {
	case refusal.ClaimMarked, refusal.MoveUndoing:
		return true
	default:
		return false
	}
}
