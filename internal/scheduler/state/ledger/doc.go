// Package ledger owns what has been promised of the cluster's disks, and so answers the storage rule: whether a pod's new
// claims fit the pools that a node can reach, less what is in flight.
//
// It is fed API objects, and uses no API client. The arithmetic is in package storage. Who gets a seat or a reservation,
// and for how long, is for the caller to decide.
//
// # Terms
//
// A pool is one storage class in one topology segment, and its figure is the free space that its driver publishes. A
// charge is a number of bytes that is taken off the figures of the pools at one site, because they do not show it yet. A
// hold is the room that one owner keeps for some claims: as a seat, by implication, or as a reservation.
//
// Package drivers says how each class is read. Classes that draw on the same disks are charged for each other's volumes
// (readings.go). A volume that follows its pod is charged when it moves (homes.go), and a clone may be tied to its source
// (clones.go). Which of the nodes that fit is best is in rating.go. An account of all the room, for people, is in supplies.go.
// What is particular to the figures of berth-agent is in agents.go.
//
// # The life of a claim's charge
//
// A claim has at most one charge, however many holds name it. The charge goes through these phases:
//
//	held    Seat, Imply or Reserve keeps room for the claim. The driver knows nothing of it.
//	  │     Release of the last hold ends the charge.
//	  │ Bind, or the claim is seen with a selected node, from any scheduler
//	  ▼
//	asked   The driver may have begun. A fall of the figure is noted, but the whole charge stays due, since the
//	  │     fall may have another cause. If the driver hands the claim back, the charge follows its holds again.
//	  │ its volume is seen
//	  ▼
//	landed  The volume exists. Only the part that no fall of the figure has covered is due.
//	  │ the figures have had their time (lateness.go), or the volume is deleted
//	  ▼
//	ended
//
// For example, 3Gi are reserved of a figure of 10Gi, which leaves 7Gi. The driver makes the volume and publishes 7Gi.
// Until the volume is seen, only 4Gi are offered: in doubt, the ledger under-fills. Then the fall covers the charge, and
// 7Gi are offered again.
//
// A young volume whose claim was never seen in flight, as after a restart, starts in a fourth phase, found. That is like
// landed, except that a figure may have included the volume all along. The growth of a claim has a charge of its own,
// which starts as asked.
//
// # Wishes
//
// The ledger checks a seat or a reservation before it is made. Any other charge for space that is not taken yet is a wish:
// a tenant can ask for any size, and a driver that cannot give it tries again for ever. A pool grants its wishes oldest
// first, as far as its figure goes, and anew at every change. One that is unmet takes nothing: see wishes.go.
//
// # Concurrency
//
// A Ledger is safe for concurrent use, and has one read-write lock. The methods that only answer a question, such as Fit and
// Rate, are readers, and run in parallel. All others are writers. Callbacks and the [Lookup] run with the lock held, and must
// not call the ledger.
//
// Matching charges to a pool that has appeared is put off, so that listing n pools at start-up does not cost n passes. The
// first reader after that does it beforehand, as a writer: see locking.go.
//
// No wake-up is lost. [Request.Refused] runs before its reader unlocks, and freed space is announced before its writer
// unlocks. So room is either freed before a Fit, which then sees it, or announced after Refused has returned.
package ledger
