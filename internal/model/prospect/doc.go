// Package prospect owns the answer to "which zones and hosts may yet get a node?". A cluster that an autoscaler has shrunk
// to one node looks like a laptop, and so does one whose other nodes are being replaced. If caps went by the nodes of that
// moment, all of a database's volumes would be made in one place, for good.
//
// An [Offer] is one reason to expect nodes: a Karpenter NodePool (karpenter.go), Cluster Autoscaler (clusterautoscaler.go),
// or a volume in a zone that has no node. [Signs.Offers] gathers them. [New] turns offers, and the nodes that were deleted
// lately, into the expected nodes of a fleet. [Prospects.For] says on which of those one pod could run.
//
// A zone that an offer names is firm: a member waits for it without a deadline. Where nothing names the zones, three are
// assumed, and more hosts are always assumed. A member waits for those for [Patience].
//
// The package uses no API client and no clock. What it returns is immutable, and safe for concurrent use.
package prospect
