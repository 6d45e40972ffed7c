package refusal

import (
	"berth.dev/berth/internal/text"
)

// InvalidInput is a label, an annotation or a size that Berth cannot go by. It is also an error.
type InvalidInput struct {
	// Problem names the object and the field.
	Problem string
	Remedy  string
}

// Reason implements Refusal.
func (InvalidInput) Reason() Reason { return ReasonInvalidInput }

// Words implements Refusal.
func (r InvalidInput) Words() Words {
	return factAndFix(r.Problem, r.Remedy)
}

// Error implements error.
func (r InvalidInput) Error() string { return r.Words().Message }

// SchedulingGated is a pod with spec.schedulingGates.
type SchedulingGated struct {
	Gates []string
}

// Reason implements Refusal.
func (SchedulingGated) Reason() Reason { return ReasonSchedulingGated }

// Words implements Refusal.
func (r SchedulingGated) Words() Words {
	return factAndFix("no scheduler looks at it while it has the scheduling gate "+text.List(r.Gates, "and"), Step{Action: Ungate}.alone())
}

// NoNodes is a cluster without a single node.
type NoNodes struct{}

// Reason implements Refusal.
func (NoNodes) Reason() Reason { return ReasonNoNodes }

// Words implements Refusal.
func (NoNodes) Words() Words {
	return factAndFix("the cluster has no nodes", "add one")
}

// PoliciesUnread is a new member whose policies may be newer than what Berth has seen.
type PoliciesUnread struct {
	Namespace string
}

// Reason implements Refusal.
func (PoliciesUnread) Reason() Reason { return ReasonPoliciesUnread }

// Words implements Refusal.
func (r PoliciesUnread) Words() Words {
	return factAndFix(
		"waiting to see the latest PlacementPolicies of namespace "+r.Namespace,
		"the pod is placed once they can be read, and if that takes long, the scheduler's log says why")
}

// SetUnseen is a pod whose StatefulSet should give the size of its group, and is not there to ask.
type SetUnseen struct {
	Set string
}

// Reason implements Refusal.
func (SetUnseen) Reason() Reason { return ReasonSetUnseen }

// Words implements Refusal.
func (r SetUnseen) Words() Words {
	return fact("StatefulSet " + r.Set + " is deleted or not visible yet, so the size of the group is unknown")
}
