// Package simulate owns running Berth's real profiles, in process, on a snapshot. It has no connection to a cluster, and
// no placement rule of its own.
//
// The scheduler is built as in production but never run. Its informers list the snapshot once, and from then on the
// simulation alone changes their stores, between cycles, so a result does not depend on timing. The clock stands still.
// A pod's cycle ends after Permit: its reservation is kept for good, and stands for the binding and the volumes.
//
// The files stand in for the parts of a cluster:
//
//	client.go                the API server's lists and watches
//	admission.go, limits.go  what it does to a new object
//	pods.go                  the creation and deletion of a pod, and the kubelet of one that names its node
//	queue.go                 the scheduling queue
//	cycle.go                 a scheduling cycle, up to the choice of a node
//	reserve.go               the rest of it: preemption, Reserve and Permit
//	ties.go                  what chance decides in preemption
//	controller.go            any controller of pods; sets.go and rollout.go make a StatefulSet's, operated.go an operator's, and
//	                         deployments.go a Deployment's. quorum.go counts what they leave of a group
//	volumes.go, growth.go    the controllers of volumes
//
// These ask it a question:
//
//	apply.go     what if a manifest is applied? merge.go, setchanges.go and derived.go say what that does to the objects
//	copies.go    how often can that be done?
//	eviction.go  what if a node is drained?
//	trial.go     where would a member go if it were made again?
//	move.go      where would a MemberMove take it? remake.go then plays the controllers
//
// A Simulation is for one goroutine.
package simulate
