// Package ask owns the scheduler's requests for nodes. Package demand describes them, and what the controller does with them.
//
// It works where upstream hands a refused pod back to the queue. By then preemption has had its turn, the cycle's snapshot
// is still in place, and the pod's nominated node has yet to be written. Upstream gets there in a cluster without nodes too,
// where it runs no plugin.
//
//	asker.go    the two hooks, and the write of the request
//	request.go  whether a new node would help, and for which members
//	want.go     where one member's node must be
//	moves.go    the request of a MemberMove, which package moving writes
//	hosts.go    the new nodes that have gone to other pods
//
// Nothing is worked out or written unless a controller takes requests and an autoscaler can add a node. The package decides
// nothing about where a pod goes.
package ask
