// Package placeholder owns the pods that keep a pinned member's room from the default scheduler while the member is away.
// It does not keep that room from Berth's own scheduler, which has seats of its own.
//
// A seat is the room that one pod had on its node. A departure is the memory that a pod has begun to leave its seat. A
// placeholder is the pod, in Berth's namespace, that keeps a seat: the default scheduler counts a pod of its own that is
// nominated to a node, even one that a gate keeps from ever being scheduled.
//
// For example, db-0 is deleted on the node that has its volume. Every replica notes the departure, and the leader creates
// a placeholder of db-0's size that is nominated to the node. When the new db-0 is bound, or the seat's time runs out, the
// leader deletes the placeholder.
//
// The key is a database, since only the whole database tells which pods are one member. The queue gives a key to one
// worker at a time, and that worker has its own copies of the seats. What workers and handlers share is the departures and
// the throttle, each behind a lock of its own. Neither lock is held during an API call, or while the other is.
package placeholder
