// Package promises owns the room that Berth has promised to pods that are not yet seen on their nodes. There are three
// kinds of promise, each with named phases. The ledger keeps the disk that goes with them.
//
// A seat (seats.go, pinned.go) keeps for one member what it needs of a node, whether or not the member has a pod:
//
//	a plan ──▶ planned ──▶ ends when the member is reserved, the plan is withdrawn, or seatTimeout has passed
//
//	data ──▶ pending ──▶ occupied ──▶ absent ──▶ pending, with the next pod
//	            └──────▶ expired ◀──────┘
//
//	a move ──▶ moving ──▶ ends when the successor is reserved, or the move no longer wants room (moving.go)
//
// The profile's own filters say what a pod would take from a seat (taking.go, distance.go). A seat keeps no more than its
// member had, nothing on a node that could not take the member (held.go), and nothing beyond a quota (quota.go).
//
// A reservation (reservations.go) is a pod that has been given its node, and is not yet seen bound:
//
//	Reserve ──▶ reserved ──▶ atPermit ──▶ permitted ──▶ bound ──▶ ends when the informer shows the pod bound
//	               └─────────────────────────▲
//
// Unreserve ends it in any phase but the last. A wait (permit.go) is what a reservation does at Permit, where the members
// of a new group wait for each other so that no volume is made for a group that cannot start:
//
//	waiting ──▶ released    every planned member that exists is reserved
//	        ──▶ withdrawn   the plan is given up
//	        ──▶ timedOut    permitTimeout has passed, which gives up the plan for the others
//
// # Invariants
//
// A member that has a node is never missing from both the informer and the reservations: a reservation ends only once
// the informer shows its pod bound, or after its claims have been handed to the ledger.
//
// A member has at most one seat, besides that of its move. A planned seat ends in the same step in which its member's reservation begins.
//
// Seats and reservations are indexed by database and by node, and only records.go changes those.
//
// # Locking
//
// One lock guards every promise. Exported methods take it, and the others expect it held. The methods that parallel
// filters call take it for reading, and change nothing. The lock is held for one database at a time, and never while
// an API call is made.
//
// Event handlers do not wait for that work. They only mark a database (marks.go), and the next cycle or tick derives it
// again.
package promises
