// Package turns owns how the scheduler's time is shared between namespaces. One goroutine runs every cycle, and a priority
// or an edit can put any number of hopeless pods at the head of its queue. So what such pods cost is charged to their
// namespace, and once that is too much, they take turns.
//
// # Terms
//
// A cycle is costly if it refuses its pod, or is slow. A namespace that has had more than its share of costly cycles
// rests. A pod of it that the queue yields is then set aside, which takes microseconds and no API call, and waits in the
// namespace's line. A line has a lane for each database. After each rest one pod is called. The lanes take turns.
//
// A retry is the cycle of a pod that has been refused before. The retries of all namespaces that do not take turns have one
// more share, and one line. That line rests only while other pods are in the queue.
//
// One cycle can take seconds, if it plans a group of thousands. Such a plan gives way: it is broken off when others wait
// behind it, and its pod is set aside.
//
// # Invariants
//
// A pod that is set aside is called unless it has a cycle or is deleted first, so the event that woke it is not lost.
//
// While nobody rests or has a line, pods are scheduled exactly in the queue's order. A pod that is set aside lets pods of
// lower priority pass, as one does that upstream backs off.
//
// debt.go, accounts.go and retries.go have the rules, and turns.go puts them around upstream's scheduler. That rests on how
// the queue takes a pod back, and the tests run it on the real one.
package turns
