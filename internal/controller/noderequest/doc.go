// Package noderequest owns the stand-ins: the pods, in Berth's namespace, that have an autoscaler buy the nodes which the
// scheduler has asked for. Package demand describes the whole exchange.
//
// For example, db-2 waits for a zone of its own. The scheduler writes on it that it needs a node outside zones a and b. The
// leader makes a stand-in of db-2's size that fits no node in those zones, nor any that exists, and reports it as
// unschedulable. The autoscaler adds a node in zone c, the scheduler sends db-2 there, and the leader deletes the stand-in.
//
//	waiting.go  the waiting pods, by database, and the clock of each
//	plan.go     which stand-ins there should be, within the caps and the limits
//	quota.go    the limit on those for members without a pod
//	standin.go  the pod, in each autoscaler's terms
//	hosts.go    the nodes that it must not fit
//	answers.go  what is written on the waiting pods
//	moves.go    the MemberMoves that find no room, and wait as pods do
//	writes.go   what is written in Berth's namespace
//
// There is one key, and so one worker: the limits are on the whole cluster. A pass looks only at what has a
// request, and at all nodes for each stand-in that it makes. Nothing is remembered between passes, so a new leader goes on
// where the last one stopped.
package noderequest
