// Package advice owns what would place a pod that has been refused. The pod's event and kubectl berth explain both have
// their remedies from here, as the data that package refusal defines and words.
//
// A fix must be enough: with all its steps taken, the pod is placed. So a node is put to every filter, and not only to
// those up to the first that refuses it, and a group that cannot start is advised of room for all the members that it needs.
// The property test of internal/cli/explain applies each fix, and holds the package to that.
//
//	advisor.go    the question, and which nodes it is about
//	claims.go     what is wrong with the pod's claims, wherever it would go
//	reach.go      the nodes that reach its volumes, or would with one more label
//	inspector.go  all the filters that refuse one node
//	nodes.go, resources.go, volumes.go, pods.go, seats.go
//	              the label, taint or figure behind each filter's refusal
//	layout.go     the nodes that come nearest, one for each member that needs a place
//	fixes.go      the fixes for a layout
//	newnodes.go   the nodes that would have to be added
//	domains.go    where those may be
//	company.go    whether a new node would help at all, for package ask
//
// In the scheduler it runs in the cycle of every refused pod, so it examines a bounded number of nodes. It holds nothing,
// and the advice names no object of another namespace.
package advice
