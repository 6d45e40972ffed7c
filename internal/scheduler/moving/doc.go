// Package moving owns the scheduler's answers to MemberMoves. Package move has the protocol, and the planner finds the seat.
//
//	turn.go    how a move gets the scheduler's snapshot, between two cycles or while the queue is empty
//	mover.go   when a move is looked at
//	answer.go  what is to be said of it
//	status.go  the write
//
// Only the leader answers. An answer is written at the resource version that it was worked out from, and only if it differs, so
// none outlives what the controller has withdrawn.
package moving
