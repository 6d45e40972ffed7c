// Package probe owns the question "where would this member fit, and which place is best?", put to a scheduling profile
// without scheduling the member.
//
// A [Probe] runs the profile's real PreFilter, Filter and Score plugins for one pod, on a cycle state of its own. A
// [Prober] holds one cycle's probes, and the members that the planner has tentatively placed, which every probe then
// sees. A [Profile] lasts between cycles, and caches what a pass over all nodes needs. Nothing here reserves anything,
// or changes the scheduler's snapshot. Only the scheduling goroutine may use it.
//
// Running every filter on every node would cost what the stock scheduler costs, for each member of a plan. So the nodes
// are first put in order by a cheap guess (order.go), and only the first few that fit are scored (choose.go).
//
// That guess has to foresee whatever could outweigh a node's load: the pod's preferences about other pods (sympathies.go),
// a profile that favours full nodes (consolidation.go), and disks that are filling up (packing.go).
//
// Two things here rest on upstream's insides, and contract_test.go says what broke if a release changes them: that
// PreFilter plugins can be run from inside a PreFilter, and how PodTopologySpread decides on its default constraints.
package probe
