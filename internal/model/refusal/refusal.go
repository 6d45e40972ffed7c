package refusal

// Reason identifies a kind of refusal for programs. The values appear in JSON, so they do not change.
type Reason string

// The reasons for which a pod is refused before any node is looked at.
const (
	ReasonInvalidInput       Reason = "InvalidInput"
	ReasonSchedulingGated    Reason = "SchedulingGated"
	ReasonNoNodes            Reason = "NoNodes"
	ReasonPoliciesUnread     Reason = "PoliciesUnread"
	ReasonSizeUnread         Reason = "SizeUnread"
	ReasonWatchBehind        Reason = "WatchBehind"
	ReasonSetUnseen          Reason = "StatefulSetUnseen"
	ReasonVolumeUnseen       Reason = "VolumeUnseen"
	ReasonSiteUnknown        Reason = "SiteUnknown"
	ReasonClaimUnseen        Reason = "ClaimUnseen"
	ReasonClaimUnusable      Reason = "ClaimUnusable"
	ReasonSharedClaimPending Reason = "SharedClaimPending"
	ReasonUpstream           Reason = "Upstream"
	ReasonMoving             Reason = "Moving"
)

// The reasons for which a member cannot get to its data.
const (
	ReasonDataNodeGone    Reason = "DataNodeGone"
	ReasonDataUnreachable Reason = "DataUnreachable"
	ReasonKeptFromData    Reason = "KeptFromData"
)

// The reasons for which no node has room.
const (
	ReasonNoRoom           Reason = "NoRoom"
	ReasonAwaitsNode       Reason = "AwaitsNode"
	ReasonKeepsCaps        Reason = "KeepsCaps"
	ReasonCaps             Reason = "Caps"
	ReasonStorage          Reason = "Storage"
	ReasonResource         Reason = "Resource"
	ReasonSeat             Reason = "Seat"
	ReasonFilter           Reason = "Filter"
	ReasonQuorumSpared     Reason = "QuorumSpared"
	ReasonOutOfPreemptions Reason = "OutOfPreemptions"
)

// The reasons that concern a group's plan, or a node that was chosen already.
const (
	ReasonCannotStart   Reason = "CannotStart"
	ReasonPlanWithdrawn Reason = "PlanWithdrawn"
	ReasonPermitTimeout Reason = "PermitTimeout"
	ReasonTermsChanged  Reason = "TermsChanged"
	ReasonNodeChanged   Reason = "NodeChanged"
)

// Refusal is one reason, with its names and numbers, for which a pod gets no node.
type Refusal interface {
	Reason() Reason
	Words() Words
}

// Words is a refusal in English.
type Words struct {
	// Message has the fact and the fixes as one text, for an event.
	Message string
	// Fact says what is in the way.
	Fact string
	// Fixes are alternatives, of which there may be none.
	Fixes []string
}

// fact words a refusal that passes by itself, or that nobody can act on.
func fact(text string) Words {
	return Words{Message: text, Fact: text}
}

// factAndFix words the usual refusal.
func factAndFix(fact, fix string) Words {
	return Words{Message: fact + "; " + fix, Fact: fact, Fixes: []string{fix}}
}

// Upstream is a refusal by a plugin that is not Berth's. Only its message is known.
type Upstream struct {
	Message string
}

// Reason implements Refusal.
func (Upstream) Reason() Reason { return ReasonUpstream }

// Words implements Refusal.
func (r Upstream) Words() Words { return fact(r.Message) }
