// Package objects owns the live view of Kubernetes' built-in objects: informers, their indexes, and the fleet of nodes.
// It only reads, and keeps nothing that the API server could not give again.
//
// An informer updates its indexes before it calls any handler. So what is read here is never behind the scheduler's
// snapshot, which a handler feeds.
package objects
