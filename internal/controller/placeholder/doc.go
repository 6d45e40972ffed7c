// Package placeholder owns the pods that keep a member's room from the default scheduler, while the member is away or its
// volumes are being made. It does not keep that room from Berth's own scheduler, which has seats of its own.
//
// A seat is room on one node for one member. It begins with a departure, when a pod begins to leave the room that it had
// or is a bootstrap pod that soon will, or with a promise that the scheduler has announced, on a pod or on a MemberMove.
// A placeholder is the pod, in Berth's namespace, that keeps a seat: the default scheduler counts a pod of its own that is
// nominated to a node, even one that a gate keeps from ever being scheduled.
//
// For example, db-0 is deleted on the node that has its volume. Every replica notes the departure, and the leader creates
// a placeholder of db-0's size that is nominated to the node. When the new db-0 is bound, or the seat's time runs out, the
// leader deletes the placeholder.
//
// The [Reconciler] does that. A [Heartbeat] tells the scheduler that it runs, and a [Reminder] has a default scheduler that
// has restarted count the placeholders again.
//
// The key is a database, since only the whole database tells which pods are one member. A seat keeps the key that it began
// with, even if its member moves to another database. The queue gives a key to one worker at a time, and that worker has its
// own copies of the seats. What workers and handlers share is the memory and the throttle, each behind a lock of its own.
// Neither lock is held during an API call, or while the other is.
package placeholder
