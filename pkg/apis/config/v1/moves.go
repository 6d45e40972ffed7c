package v1

// Rebuild is how an operator wants a member rebuilt.
type Rebuild string

const (
	// RebuildDeleteClaims is for an operator that makes a member again once its claims and its pod are deleted.
	RebuildDeleteClaims Rebuild = "DeleteClaims"
	// RebuildAnnotation is for one that deletes them itself, when the pod is annotated.
	RebuildAnnotation Rebuild = "Annotation"
	// RebuildUnsupported is for a database that does not refill an empty member by itself.
	RebuildUnsupported Rebuild = "Unsupported"
)

// RecognisedMoves says how a database's members are moved. In its expressions, `object` is the operator's resource that Size
// names. Without a Size it is an empty map.
type RecognisedMoves struct {
	// Rebuild is DeleteClaims, Annotation or Unsupported.
	Rebuild Rebuild `json:"rebuild"`

	// Why says, for people, what keeps an empty member from being refilled. Unsupported needs it.
	Why string `json:"why,omitempty"`

	// Annotations are put on the member's pod to have the operator delete it and its claims. Annotation needs them.
	Annotations map[string]string `json:"annotations,omitempty"`

	// Except matches the pods that cannot be rebuilt although the others can, and needs Why too.
	Except string `json:"except,omitempty"`

	// CaughtUp is a CEL expression over `object` and `pod`, a member's pod that is ready. It is true if that member has all the
	// data. Without it, a policy must say whether readiness means that.
	CaughtUp string `json:"caughtUp,omitempty"`

	// ReadyTooSoon is for a database whose empty member is ready before it is refilled, and that has no CaughtUp. Readiness is
	// then never assumed to mean that a member has all the data, even for a move that somebody asks for.
	ReadyTooSoon bool `json:"readyTooSoon,omitempty"`

	// Busy is a CEL expression over `object`. It gives what the operator is doing, such as an upgrade, or "" if members may move.
	Busy string `json:"busy,omitempty"`

	// Switchover is a CEL expression over `object`, `pod` and the time `now`, as a string. It gives the merge patch of the
	// resource that makes the member of that pod the primary. A patch with a status goes to that subresource.
	Switchover string `json:"switchover,omitempty"`
}
