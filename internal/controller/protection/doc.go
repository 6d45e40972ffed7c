// Package protection owns the annotations that keep autoscalers from destroying a member's data, or from evicting it in a
// loop. Package consolidation has the rules.
//
//	nodes.go    [Nodes] marks each node that holds a member's local volume or a kept one, or that a member is about to need
//	members.go  [Members] marks the pods that must not be evicted
//
// The key of the first is a node, and of the second a namespace. Neither remembers anything: a node is judged from indexes
// of the cache, so a new leader cannot release one before it has seen why that was marked.
package protection
