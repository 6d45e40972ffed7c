package refusal

// What a filter says of a node that a MemberMove rules out.
const (
	SummaryNoDestination = "node(s) were no destination of the member's move"
	SummarySurvivesLess  = "node(s) would have the member's group survive less than before its move"
)

// ClaimMarked is a pod that mounts a claim which a MemberMove is about to delete.
type ClaimMarked struct {
	Namespace, Claim string
	Move             string
	// Annotation is the mark's key.
	Annotation string
}

// Reason implements Refusal.
func (ClaimMarked) Reason() Reason { return ReasonMoving }

// Words implements Refusal.
func (r ClaimMarked) Words() Words {
	return factAndFix(
		"MemberMove "+r.Move+" is about to delete claim "+r.Claim+", so no pod that mounts it is placed",
		"if berth-controller does not run with --moves, lift that: kubectl annotate pvc -n "+r.Namespace+" "+r.Claim+" "+r.Annotation+"-")
}

// MoveUndoing is a pod of a member that is getting its old volumes back.
type MoveUndoing struct {
	Namespace, Move string
	Member          string
}

// Reason implements Refusal.
func (MoveUndoing) Reason() Reason { return ReasonMoving }

// Words implements Refusal.
func (r MoveUndoing) Words() Words {
	return factAndFix(
		"MemberMove "+r.Move+" is being undone, and "+r.Member+" waits until it has its old volumes again",
		"see how far that is: kubectl describe membermove -n "+r.Namespace+" "+r.Move)
}

// Steered is a move's successor for which no node has room, of those that the move allows.
type Steered struct {
	Move string
	// From is the node that it must not return to, and To the move's selector. Each may be empty.
	From, To string
	// Obstacle is nil where the pod's event has the numbers already.
	Obstacle *NoRoom
}

// Reason implements Refusal.
func (Steered) Reason() Reason { return ReasonMoving }

// Words implements Refusal.
func (r Steered) Words() Words {
	allowed := "MemberMove " + r.Move + " allows only a node"
	if r.To != "" {
		allowed += " with " + r.To
	}
	if r.From == "" {
		allowed += " that is not being evacuated"
	} else {
		allowed += " other than " + r.From + " that is not being evacuated, and on which the group survives no less"
	}
	if r.Obstacle == nil {
		return fact(allowed)
	}
	return join([]Words{r.Obstacle.Words(), fact(allowed)}, ". ")
}

// SuccessorUnknown is a member that is to be moved, and of whose next pod nothing tells.
type SuccessorUnknown struct {
	Member string
}

// Reason implements Refusal.
func (SuccessorUnknown) Reason() Reason { return ReasonMoving }

// Words implements Refusal.
func (r SuccessorUnknown) Words() Words {
	return fact("No pod and no StatefulSet of its group says what the successor of " + r.Member + " needs")
}

// SeatDenied is a move's successor that would fit, but whose namespace may keep no room for it.
type SeatDenied struct {
	Member string
	// ByQuota is false if it is the namespace's allowance that is used up.
	ByQuota bool
}

// Reason implements Refusal.
func (SeatDenied) Reason() Reason { return ReasonSeat }

// Words implements Refusal.
func (r SeatDenied) Words() Words {
	if r.ByQuota {
		return factAndFix("No room is kept for "+r.Member+", because a ResourceQuota would not admit its pod or its claims", "raise the quota")
	}
	return fact("No room is kept for " + r.Member + " yet, because its namespace keeps as many seats for members without pods as it may")
}
