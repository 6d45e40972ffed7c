// Package snapshot owns the reading of a cluster at one moment: the objects that placement depends on, from an API
// server ([FromCluster]) or from files that kubectl has saved ([FromFiles]). It judges nothing, and never writes.
//
// What could not be read is not the same as what does not exist. [Snapshot.Missing] names such resources, and
// [Snapshot.Lacks] must be asked before anything is concluded from an absence.
//
// A file passes through three steps. document.go turns its bytes into values, decode.go turns those into objects, and
// file.go checks the objects and files them by kind. To read another kind, add it to the table in kinds.go.
//
// A Snapshot has no lock. [Snapshot.Add] and [Snapshot.Index] change it, and the other methods only read.
package snapshot
