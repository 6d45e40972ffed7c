// Package topology owns the description of where nodes are: which of them a pod or a volume can use, and the nested
// failure domains that they form.
//
// It reads only what lasts: names, labels, and the taints that say what a node is for. A node that is full, cordoned or
// down counts like any other, because a bad afternoon must not decide where a volume lives for years. [Ready] and
// [InService] are there for callers that do need to know how a node is today.
//
// A [Fleet] numbers the nodes, and a [NodeSet] is a set of those numbers. A [Tree] arranges a fleet by levels, such as
// zone, rack and node, into [Domain]s. A [Reach] is the part of a tree that a set of nodes touches. Numbers, sets and trees
// of different fleets must not be mixed, but for those that [Fleet.Expecting] describes.
//
// All of these are immutable to their callers, and safe for concurrent use. The package uses no API client.
package topology
