// Package plugins has no code. Each package below it is one scheduler plugin, and exports a Name and a New for those who
// compile it into a scheduler of their own. They run in this order:
//
//   - placement: the survival rule, the start of a new group, and the way back to a member's data.
//   - volumes: upstream's VolumeBinding, with Berth's storage rule.
//   - seats: the room that is kept for planned and absent members.
//   - preemption: upstream's DefaultPreemption, which never takes a group below its quorum.
//   - queuesort: upstream's PrioritySort, with returning members first among equals. It is optional.
//
// A plugin only connects the framework's extension points to internal/scheduler, where the work is done. The tests here
// run them all in a real scheduler, against a fake API server and a fake clock.
package plugins
