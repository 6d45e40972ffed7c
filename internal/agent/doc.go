// Package agent has the insides of berth-agent, which runs on each node. One round of it goes through these packages:
//
//	directories  where each storage class makes its volumes on this node
//	host         which file system a path is on, how full that is, and how much a volume holds
//	survey       what that leaves to be promised in each class
//	publisher    the CSIStorageCapacities that say so, the readiness that vouches for them, and the metrics
//
// Package app wires them together. The arithmetic and the objects' format are in the model's package measured, which the
// scheduler and the CLI read them with.
package agent
