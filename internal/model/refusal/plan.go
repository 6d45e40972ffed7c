package refusal

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/text"
)

// CannotStart is a new group of which too few members fit.
type CannotStart struct {
	Group string
	// Size is how many members it has, Need how many of them must have a place, and Fit how many have one.
	Size int
	Need int
	Fit  int
	// Obstacle describes the first member that found no node, if one did.
	Obstacle *NoRoom
	// LeftOut are the members that the plan did without, because they failed in an earlier one.
	LeftOut []string
	// Gang is true if Need comes from a PodGroup.
	Gang bool
	// TriedPreemption is true if evicting other pods would not help either. Spared are the databases that it left alone.
	TriedPreemption bool
	Spared          Databases
}

// Reason implements Refusal.
func (CannotStart) Reason() Reason { return ReasonCannotStart }

// Words implements Refusal.
func (r CannotStart) Words() Words {
	count := fmt.Sprintf("group %s needs room for %d of its %d members to start, and has it for %d, so it creates no volume",
		r.Group, r.Need, r.Size, r.Fit)
	sentences := []Words{fact(count)}
	if r.Obstacle != nil {
		sentences = append(sentences, r.Obstacle.Words())
	}
	if len(r.LeftOut) > 0 {
		sentences = append(sentences, fact("That leaves out "+text.List(r.LeftOut, "and")+" for now, after a failed attempt"))
	}
	if r.TriedPreemption {
		sentences = append(sentences, r.preemption())
	}
	return join(sentences, ". ")
}

// Brief words the refusal for a reader who is shown the obstacles node by node.
func (r CannotStart) Brief() Words {
	// No node shows that a member is eligible for none, so that obstacle is kept.
	if r.Obstacle != nil && r.Obstacle.Room.Where != NoneEligible {
		r.Obstacle = nil
	}
	return r.Words()
}

// StartWithFewer returns the step after which the members that fit are enough. policy is the group's first, or "".
func (r CannotStart) StartWithFewer(policy string) Step {
	if r.Gang {
		return Step{Action: LowerGang, Count: r.Fit}
	}
	step := StartWithAny
	step.Policy = policy
	return step
}

func (r CannotStart) preemption() Words {
	sentence := "Preemption would not make enough room"
	if r.Spared.Any() {
		sentence += " without taking " + r.Spared.String() + " below its quorum"
	}
	return fact(sentence)
}

// Cause is why a group's plan was given up.
type Cause int

// The causes. The first four are about one pod.
const (
	PodDeleted Cause = iota
	PodNoLongerFits
	PodRefused
	PodFailed
	MembersCannotCome
	GroupShrunk
	NodeLost
)

// PlanWithdrawn is a member that waited at Permit, and whose group has given up its plan.
type PlanWithdrawn struct {
	Group string
	Cause Cause
	// Pod is set for a cause that is about a pod, and Node for NodeLost.
	Pod  string
	Node *NodeChanged
}

// Reason implements Refusal.
func (PlanWithdrawn) Reason() Reason { return ReasonPlanWithdrawn }

// Words implements Refusal.
func (r PlanWithdrawn) Words() Words {
	return fact("group " + r.Group + " let go of its places, and will be planned again: " + r.Because())
}

// Because words the cause alone.
func (r PlanWithdrawn) Because() string {
	switch r.Cause {
	case PodDeleted:
		return "pod " + r.Pod + " was deleted"
	case PodNoLongerFits:
		return "pod " + r.Pod + " no longer fits where it was planned"
	case PodRefused:
		return "pod " + r.Pod + " could not take its place"
	case PodFailed:
		return "pod " + r.Pod + " failed or timed out"
	case MembersCannotCome:
		return "the members that it waited for can no longer come"
	case GroupShrunk:
		return "the group has shrunk"
	default:
		return r.Node.Words().Message
	}
}

// Replanning is a member whose siblings have yet to let go of a withdrawn plan.
type Replanning struct {
	Group string
}

// Reason implements Refusal.
func (Replanning) Reason() Reason { return ReasonPlanWithdrawn }

// Words implements Refusal.
func (r Replanning) Words() Words {
	return fact("group " + r.Group + " is about to be planned again")
}

// PermitTimeout is a member whose planned siblings did not come in time. It is worded as upstream words its own.
type PermitTimeout struct {
	Plugin string
	Waited time.Duration
}

// Reason implements Refusal.
func (PermitTimeout) Reason() Reason { return ReasonPermitTimeout }

// Words implements Refusal.
func (r PermitTimeout) Words() Words {
	return fact(fmt.Sprintf("rejected due to timeout after waiting %v at plugin %v", r.Waited, r.Plugin))
}

// NodeChanged is a node that was chosen for a pod, and can no longer take it. With neither Resource nor Disk, it is gone.
type NodeChanged struct {
	Node string
	// Resource is one that another scheduler has used.
	Resource v1.ResourceName
	// Disk is set if the storage rule no longer holds.
	Disk *Storage
}

// Reason implements Refusal.
func (NodeChanged) Reason() Reason { return ReasonNodeChanged }

// Words implements Refusal.
func (r NodeChanged) Words() Words {
	switch {
	case r.Resource != "":
		return fact(fmt.Sprintf("node %s no longer has the %s that was reserved: another scheduler has used it", r.Node, r.Resource))
	case r.Disk != nil:
		return join([]Words{fact("the disk of node " + r.Node + " was taken meanwhile"), r.Disk.Words()}, ": ")
	default:
		return fact("node " + r.Node + " no longer exists")
	}
}

// ChoiceOutdated is a member whose node passed the filters for the planner, and failed them a moment later.
type ChoiceOutdated struct{}

// Reason implements Refusal.
func (ChoiceOutdated) Reason() Reason { return ReasonNodeChanged }

// Words implements Refusal.
func (ChoiceOutdated) Words() Words {
	return fact("Its node changed while it was being chosen; it will be tried again.")
}
