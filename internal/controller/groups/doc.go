// Package groups owns berth-controller's view of the cluster's groups: the informers that feed the model, the verdicts
// that follow from it, and the sources that tell a controller what to reconcile when it changes. It writes nothing, and
// the rules by which groups are found and judged belong to internal/model.
//
// A [Model] is made before its manager starts, and is safe for concurrent use once the caches have synced. It is kept
// current on every replica, whether that leads or not. Nothing derived is stored but the fleet: each call works its answer
// out from the informers' stores.
//
// An informer updates its store before it calls any handler, and each handler has a goroutine of its own. So the model
// can show a change that an observer or a source has yet to hear of, but never the reverse.
package groups
