package moveplan

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Plan is what a command would do and, once it has, how that went. Its JSON form is what -o json and -o yaml print.
type Plan struct {
	metav1.TypeMeta `json:",inline"`

	// Cordon are the nodes to cordon.
	Cordon []string `json:"cordon,omitempty"`
	// Moves are those to create, in order.
	Moves []*Step `json:"moves"`
	// Existing are the moves that somebody has created already, and that have not ended.
	Existing []*Tracked `json:"existing,omitempty"`
	// Undo is the move to undo.
	Undo *Undoing `json:"undo,omitempty"`
	// Refused is what was asked for and will not be done.
	Refused []Refusal `json:"refused,omitempty"`
	// Left is what an evacuation leaves on the nodes, besides the members that it refuses.
	Left *Left `json:"left,omitempty"`
	// Notes are for people.
	Notes []string `json:"notes,omitempty"`
	// Applied is true once the user has agreed, and changes have begun.
	Applied bool `json:"applied"`
}

// Changes reports whether carrying the plan out writes anything.
func (p *Plan) Changes() bool {
	return len(p.Cordon) > 0 || len(p.Moves) > 0 || (p.Undo != nil && !p.Undo.IsAsked)
}

// Step is one move to create.
type Step struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Group     string `json:"group"`
	From      string `json:"from,omitempty"`
	// Lost is true if the member's data has gone with its node.
	Lost bool `json:"lost,omitempty"`
	// To are the labels of the nodes that it may go to. Without any, the scheduler chooses among all.
	To map[string]string `json:"to,omitempty"`
	// Method is empty if the nodes or the volumes could not be read.
	Method berth.MoveMethod `json:"method,omitempty"`
	// Bytes is the size of the volumes that are refilled, and so the most that is copied.
	Bytes int64 `json:"bytes"`
	// KeepOldVolume is how long the old volumes are kept once the move has succeeded.
	KeepOldVolume *metav1.Duration `json:"keepOldVolume,omitempty"`
	// AssumesCaughtUp is true if a ready member is taken to have all the data, on nobody's word.
	AssumesCaughtUp bool `json:"assumesCaughtUp,omitempty"`

	Room Room `json:"room"`
	// Node has the room, or else Lacks says what is in the way.
	Node        string `json:"node,omitempty"`
	Lacks       string `json:"lacks,omitempty"`
	DiskUnknown bool   `json:"diskUnknown,omitempty"`

	// Waits is what the move would wait for if it were created now.
	Waits *Wait `json:"waits,omitempty"`
	// Created is the MemberMove, once there is one.
	Created *Tracked `json:"created,omitempty"`

	// claims are those that the member had when the plan was made.
	claims []berth.MovedClaim
}

// Room says whether the scheduler would find room for a move.
type Room string

// The answers. With RoomToCome, the move has an autoscaler asked for a node. With RoomLacking, it waits until somebody makes room.
const (
	RoomFree      Room = "Free"
	RoomToCome    Room = "Autoscaler"
	RoomLacking   Room = "Lacking"
	RoomUnchecked Room = "Unchecked"
)

// Wait is an obstacle that can pass.
type Wait struct {
	Reason  move.Reason `json:"reason"`
	Message string      `json:"message"`
	// SwitchesOver is true for a primary whose operator Berth will ask for a switchover.
	SwitchesOver bool `json:"switchesOver,omitempty"`
}

// Refusal is a member that will not be moved or, without a Pod, a group that will not be repaired.
type Refusal struct {
	Namespace string      `json:"namespace"`
	Pod       string      `json:"pod,omitempty"`
	Group     string      `json:"group,omitempty"`
	Reason    move.Reason `json:"reason"`
	Message   string      `json:"message"`
}

// The reasons for a refusal, besides the obstacles of package move.
const (
	NoMember    move.Reason = "NoMember"
	NoVolumes   move.Reason = "NoVolumes"
	NoRoom      move.Reason = "NoRoom"
	NoMoveHelps move.Reason = "NoMoveHelps"
	StillAtRisk move.Reason = "StillAtRisk"
	Outage      move.Reason = "Outage"
	HasEnded    move.Reason = "Ended"
)

// Left is what stays on evacuated nodes.
type Left struct {
	// Pods are no members. They are given as NAMESPACE/NAME.
	Pods []string `json:"pods,omitempty"`
	// Volumes belong to no member, and KeptVolumes are the old ones of moves.
	Volumes     []string `json:"volumes,omitempty"`
	KeptVolumes []string `json:"keptVolumes,omitempty"`
}
