// Package move owns the rules for moving a member: whether it may go now, how, and what is written on claims and volumes so
// that any program can die at any step. The controller, the scheduler and kubectl berth all go by them.
//
// A volume does not move, so a member is rebuilt: its claims are given up, the scheduler places new ones, and the database
// refills it. The new member is the successor. It is the one thing that Berth does that can lose data, so every doubt is an
// [Obstacle], and [Scene.Check] returns the first.
//
// # The controller and the scheduler
//
// They talk through the status of a MemberMove, and each writes it only at the resource version that it has read.
//
//  1. Once all checks pass, the controller sets the condition Cleared. [WantsRoom] is true from then on.
//  2. The scheduler seats the successor, and sets RoomHeld and status.to, or else RoomHeld to false with the reason. If the
//     controller withdraws Cleared, it removes all that the scheduler has written.
//  3. In Releasing, the controller retains the volumes ([Kept]) and marks the claims ([MarkOn]).
//  4. The scheduler, which places no pod that has a marked claim, sets Steered once it has seen that.
//  5. The controller evicts the pod. Once that is gone it checks everything again, and only then deletes the claims.
//  6. In Rebuilding, the scheduler gives the [Successor] its seat, or else another node of the [Destination].
//
// The package uses no API client and no clock.
package move
