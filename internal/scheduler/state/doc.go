// Package state owns what Berth's plugins share between scheduling cycles. It builds the parts, feeds them the cluster's
// events, and drives their timers. Each part has one owner:
//
//	objects    what the API server says           informers' locks
//	profiles   what members are asked to survive  fixed once the informers start
//	gate       which new pods may enter the queue  its own lock
//	promises   seats, reservations and Permit     one lock
//	ledger     free disk, less what is in flight  one lock
//	evictions  victims that are on their way out  one lock
//	notes      notes that are still to be written  its own lock, under which it takes no other
//	horizon    nodes that may come, or never serve  one lock
//	moves      MemberMoves, and which are due     its own lock, under which it takes no other
//
// Only the notes are stored, on claims and volumes. After a restart or a change of leader, all is derived again from API objects.
//
// Locks nest in one order only: promises, then the ledger, then the waker. The gate and evictions take neither of the first
// two while they hold their own. No lock is held across an API call, or while the framework runs a plugin or activates a pod.
package state
