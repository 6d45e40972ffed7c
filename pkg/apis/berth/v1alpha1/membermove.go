package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// MemberMove asks berth-controller to move one member of a database to another node. Unless the member's volumes can follow it,
// its claims are deleted and the database refills it. The old volumes are kept for a while. A policy must allow the move.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=berth
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=`.spec.pod`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="From",type=string,JSONPath=`.status.from`
// +kubebuilder:printcolumn:name="To",type=string,JSONPath=`.status.to`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Progressing")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Progressing")].message`,priority=1
type MemberMove struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec names the member, and may say where it is to go. It cannot be changed.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; create another MemberMove"
	Spec MemberMoveSpec `json:"spec"`

	// status says how far the move is. It is absent unless berth-controller runs with --moves.
	// +optional
	Status MemberMoveStatus `json:"status,omitzero"`
}

// MemberMoveSpec names a member, and may say where it is to go.
type MemberMoveSpec struct {
	// pod names the member by its pod, whether or not that pod exists.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="!format.dns1123Subdomain().validate(self).hasValue()",message="must be the name of a pod in this namespace, such as orders-2"
	Pod string `json:"pod"`

	// to selects the nodes that the member may go to, by their labels. The survival rule still holds. Without it, any node will
	// do but the one that the member is on.
	// +optional
	To *Selector `json:"to,omitempty"`
}

// MovePhase is how far a move is.
// +kubebuilder:validation:Enum=Waiting;Releasing;Rebuilding;Stalled;Succeeded;Undoing;Undone;Refused
type MovePhase string

const (
	// MoveWaiting is for a move that has changed nothing so far.
	MoveWaiting MovePhase = "Waiting"
	// MoveReleasing is for one that is taking the member from its node. It goes back to Waiting if a doubt comes up before
	// a claim is deleted.
	MoveReleasing MovePhase = "Releasing"
	// MoveRebuilding is for one whose new member is not ready and settled yet.
	MoveRebuilding MovePhase = "Rebuilding"
	// MoveStalled is for one that has been Rebuilding for longer than its policy's stallAfter.
	MoveStalled MovePhase = "Stalled"
	// MoveSucceeded is for one whose new member has settled.
	MoveSucceeded MovePhase = "Succeeded"
	// MoveUndoing is for one that is giving the member its old volumes again.
	MoveUndoing MovePhase = "Undoing"
	// MoveUndone is for one that has done so, or that was called off in time.
	MoveUndone MovePhase = "Undone"
	// MoveRefused is for one that can never go ahead. It has deleted nothing.
	MoveRefused MovePhase = "Refused"
)

// MoveMethod is how a member gets to its destination.
// +kubebuilder:validation:Enum=Rebuild;Evict
type MoveMethod string

const (
	// MethodRebuild deletes the member's claims, and the database refills it.
	MethodRebuild MoveMethod = "Rebuild"
	// MethodEvict only evicts its pod, since its volumes can follow.
	MethodEvict MoveMethod = "Evict"
)

// The types of a MemberMove's conditions.
const (
	// ConditionProgressing says what the move is doing or, if it is false, why it is not. The controller writes it.
	ConditionProgressing = "Progressing"
	// ConditionCleared is true while all checks pass but that for room, which asks the scheduler for it. The controller writes it.
	ConditionCleared = "Cleared"
	// ConditionRoomHeld is true once the scheduler keeps room on the node status.to, and else says what is in the way.
	ConditionRoomHeld = "RoomHeld"
	// ConditionSteered is true once the scheduler will keep the member's next pod from its old place. It writes that itself.
	ConditionSteered = "Steered"
)

// MemberMoveStatus says how far a move is.
type MemberMoveStatus struct {
	// phase is Waiting, Releasing, Rebuilding and then Succeeded. Stalled means that the new member is not ready in time. Undoing
	// and Undone follow kubectl berth move --undo. Refused is for a move that can never go ahead.
	// +optional
	Phase MovePhase `json:"phase,omitempty"`

	// since is when the phase began.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`

	// group is the name of the member's database.
	// +optional
	Group string `json:"group,omitempty"`

	// source says how that was found: Label, StatefulSet, Owner, Claims or the name of a recogniser.
	// +optional
	Source string `json:"source,omitempty"`

	// member is the member's name in it.
	// +optional
	Member string `json:"member,omitempty"`

	// claims are those that the member had when the move was first seen. No others are ever deleted for it.
	// +optional
	// +listType=atomic
	Claims []MovedClaim `json:"claims,omitempty"`

	// from is the node that the member leaves.
	// +optional
	From string `json:"from,omitempty"`

	// lost is true if the member's data has gone with its node. It may then go to a new node of the same name.
	// +optional
	Lost bool `json:"lost,omitempty"`

	// method is Rebuild, or Evict for a member whose volumes can follow it.
	// +optional
	Method MoveMethod `json:"method,omitempty"`

	// to is the node on which the scheduler keeps room, and later the one that the new member is on.
	// +optional
	To string `json:"to,omitempty"`

	// switchover is when the member's operator was last asked to make another member the primary.
	// +optional
	Switchover *metav1.Time `json:"switchover,omitempty"`

	// evicted is the UID of the pod that was last to be evicted.
	// +optional
	Evicted types.UID `json:"evicted,omitempty"`

	// setbacks counts how often the member was evicted and then given its place back. The third ends the move.
	// +optional
	Setbacks int32 `json:"setbacks,omitempty"`

	// notBefore is when a move that has gone back to Waiting may begin again.
	// +optional
	NotBefore *metav1.Time `json:"notBefore,omitempty"`

	// siblings are the other members when this one left, if its operator may give the new member another name.
	// +optional
	// +listType=atomic
	Siblings []string `json:"siblings,omitempty"`

	// successor is the name of the new member, once that has claims.
	// +optional
	Successor string `json:"successor,omitempty"`

	// discarded are the new member's claims, which an undo deletes. Their volumes are kept.
	// +optional
	// +listType=atomic
	Discarded []MovedClaim `json:"discarded,omitempty"`

	// conditions are Progressing, which says what the move is doing or why it waits; Cleared, which is true while only room is
	// still needed; and the scheduler's answers, RoomHeld and Steered.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// MovedClaim is a claim that a move gives up.
type MovedClaim struct {
	// name is the claim's name.
	Name string `json:"name"`

	// uid tells it from a later claim of that name.
	UID types.UID `json:"uid"`

	// volume is the PersistentVolume that it was bound to.
	// +optional
	Volume string `json:"volume,omitempty"`
}

// MemberMoveList is a list of MemberMove objects.
// +kubebuilder:object:root=true
type MemberMoveList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MemberMove `json:"items"`
}
