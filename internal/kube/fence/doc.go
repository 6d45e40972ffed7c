// Package fence owns the rule that a scheduler or a controller writes only while it holds its lease.
//
// Leader election alone does not keep it. A leader that has been paused goes on scheduling until a whole renewDeadline of
// failed renewals has passed, beside its successor, and neither counts the members that the other has reserved.
//
// A [Fence] learns of the lease by wrapping the elector's lock, and holds back writes by wrapping the client's transport.
// That is after the client's rate limiter, and it covers every plugin, upstream's included.
//
//	standby ──▶ live ◀──▶ lapsed
//	             └──▶ over ◀──┘
//
// A write waits while the lease has lapsed. If a renewal then succeeds, nobody else has held it, so what was decided is
// still right. Once the lease has had another holder the term is over for good, and the process can only exit.
//
// So a fenced leader need not exit when its lease lapses, and [Fence.Patient] has it sit out an outage of the API server.
package fence
