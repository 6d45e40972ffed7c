// Package mover owns carrying out MemberMoves, and the volumes that they keep. It is the one part of Berth that deletes claims.
// The rules are in package move, whose comment also says how this and the scheduler talk.
//
//	(new) ──▶ Waiting ◀──▶ Releasing ──▶ Rebuilding ──▶ Succeeded
//	  │          │                          │  └─▶ Stalled ──▲
//	  └─▶ Refused◀┘                         └─────────┴─▶ Undoing ──▶ Undone
//
// Each phase has a file: bind.go, waiting.go, releasing.go, rebuilding.go and undoing.go. tidy.go finishes with marks and kept
// volumes whose move has ended or is gone, and automatic.go makes the moves that policies call for.
//
// # Invariants
//
// The process may die between any two calls, and any call may fail after it has taken effect. So nothing is remembered but
// which nodes went lately: a pass works out from API objects which step is next, and each step can be repeated.
//
//   - A claim is deleted only if a move's status lists its UID, and only while its volume is Retain and has a record.
//   - The first claim of a member is deleted only in a pass that has made all checks on fresh reads, with its pod gone.
//   - A deletion names the claim's resource version. Taking the mark off changes that, so a request that is late fails.
//   - A volume gets its first reclaim policy back only while it is bound to a claim that is not marked, or once its successor has
//     settled, its time is up and the whole database has settled, again on fresh reads.
//   - A MemberMove has no finalizer. The record on a volume says enough to go on without it.
//
// # Concurrency
//
// The key is a namespace, so all moves of a database are taken one after the other, which is what keeps its lock. Only the
// limit on the whole cluster spans keys, and a mutex guards that.
package mover
