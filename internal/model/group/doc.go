// Package group owns the answer to "which members hold copies of the same data?". It derives databases and their members
// from pods, claims, volumes, StatefulSets and what operators' resources declare.
//
// It reads indexed stores and uses no API client. It does not say where a member may go, which is for package survival,
// nor how one operator labels its pods, which is for package recognise.
//
// # Terms
//
// A group is the members that hold copies of the same data. A database is one group, or several that overlap, as Kafka's
// controllers and brokers do. A member is an identity and not a pod: it lasts while its pod is absent, and may be declared
// before any of its objects exists. A member is pinned if a claim confines it to some nodes, and lost if its data is gone
// or going. A note is what the scheduler wrote on a claim or a volume when it bound the member. Live objects overrule it.
//
// A shape says how a database keeps its copies: in shards, say. Relatives are databases that may really be one.
//
// [Index.Identify] says whose a pod is, and [Index.Resolve] gathers a whole [Database].
//
// # Concurrency
//
// An [Index] keeps nothing but its stores, so it is as safe for concurrent use as they are. Each Resolve returns a new
// Database, which belongs to the caller. The API objects in it are the stores' own, and must not be changed.
package group
