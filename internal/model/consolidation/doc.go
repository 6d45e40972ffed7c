// Package consolidation owns what an autoscaler must leave alone when it removes or replaces nodes.
//
// An autoscaler removes a node if, by the stock filters, its pods fit elsewhere. That goes wrong in two ways:
//
//   - It destroys a local volume. Karpenter overlooks that such a volume cannot move, and to either autoscaler a node whose
//     member is restarting is empty. [Holders] says which nodes have a volume.
//   - It counts on a node that the caps refuse. The member then has a node bought for it, which is removed in turn, for
//     ever. [Judge] says which members may be evicted.
//
// Both autoscalers heed an annotation on a node or a pod. [Mark] sets those, and tells Berth's own from anyone else's.
//
// The package uses no API client and no clock.
package consolidation
