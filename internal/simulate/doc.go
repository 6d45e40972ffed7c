// Package simulate owns running Berth's real profiles, in process, on a snapshot. It has no connection to a cluster, and
// no placement rule of its own.
//
// The scheduler is built as in production but never run. Its informers list the snapshot once, and from then on the
// simulation alone changes their stores, between cycles, so a result does not depend on timing. The clock stands still.
// A pod's cycle ends after Permit: its reservation is kept for good, and stands for the binding and the volumes.
//
// The files stand in for the parts of a cluster:
//
//	queue.go        the scheduling queue
//	cycle.go        a scheduling cycle, up to the choice of a node
//	reserve.go      the rest of it: evictions, Reserve and Permit
//	ties.go         what chance decides in preemption
//	admission.go    the API server, and the kubelet of a pod that names its node
//	controllers.go  the controllers of StatefulSets and volumes
//	merge.go        kubectl apply
//
// A Simulation is for one goroutine.
package simulate
