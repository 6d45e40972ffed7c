// Package scaffold owns the namespace of each ServiceScaffold, the parts in it, and its entry in the catalog. The key of a pass
// is the scaffold's name, which is also the namespace's.
//
// Nothing here has an owner reference. With one, deleting a scaffold or its CRD would delete a namespace full of databases, or
// open it to the whole cluster. So the label berth.dev/scaffold marks what is a scaffold's, and all of it outlasts the
// scaffold but the entry in the catalog. The operator has no permission to delete a namespace.
//
// Everything is written by server-side apply, so others can add labels and annotations. A part's spec is the scaffold's
// alone: what somebody adds to it is taken out again, since an added field can undo the rest.
package scaffold
