// Package watch owns the plumbing around informers: a typed event [Handler], and [Resource], an informer for a custom
// resource that a cluster may not have, or may not let Berth read. It knows nothing of what the objects mean.
//
// A [Mirror] does for an informer of a built-in kind what [Resource.CatchUp] does.
//
// A Resource answers from memory, and says by its [Availability] whether an empty answer means "there is none" or
// "nobody knows". Only CatchUp waits for the API server.
//
// Every method may be called from any goroutine. Callbacks run on the informer's goroutines, with no lock of this
// package held.
package watch
