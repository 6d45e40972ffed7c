// Package explain owns kubectl berth explain, which says why a pod is Pending, or what holds it where it is.
//
// It decides nothing. Whether a pod fits, and why not, comes from the scheduler's own plugins, which internal/simulate
// runs on a snapshot. The wording of a refusal comes from internal/model/refusal. This package chooses which refusal to
// show, and adds what an event has no room for: the obstacles in each failure domain, and the smallest change that would
// lift them, which internal/scheduler/advice finds.
//
//	explain.go     the steps for one pod, and the answer for a Pending pod that fits
//	held.go        the answer for a pod that has a node
//	diagnosis.go   the refusal to show, and its fixes
//	domains.go     what the pod finds in each failure domain
//	deadnode.go    the answer for a pod that cannot leave its node
//	membership.go  the pod's groups, policy and caps
//	missing.go     what cannot be said of a cluster that was read only in part
//
// kubectl berth plan uses the exported functions to explain the pods of a manifest in the same way.
package explain
