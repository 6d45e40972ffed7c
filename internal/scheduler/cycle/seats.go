package cycle

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// HeldSeats returns the seats on a node that hold against the candidate.
func (c *Candidate) HeldSeats(info fwk.NodeInfo) []promises.HeldSeat {
	return c.state.Promises.HeldAgainst(c.Subject, c.Storage.Priority, info)
}

// TakesFromSeats returns the resource that a pod would have to take from the seats on a node, or "". If there is one, the
// candidate is tried again when a seat there ends. pod is the candidate's own or, in a probe, a sibling's.
func (c *Candidate) TakesFromSeats(pod *v1.Pod, info fwk.NodeInfo) v1.ResourceName {
	held := c.HeldSeats(info)
	if lackingBeside(held, pod, info) == "" {
		return ""
	}

	// A seat that has ended since the first look has woken nobody. So subscribe, and look again.
	c.state.Waker.Subscribe(c.Pod, requeue.SeatOn(info.Node().Name))
	held = c.HeldSeats(info)
	resource := lackingBeside(held, pod, info)
	if resource != "" {
		c.findings.noteSeat(c.describe(held[len(held)-1], info.Node()))
	}
	return resource
}

// lackingBeside leaves a node without seats to NodeResourcesFit.
func lackingBeside(held []promises.HeldSeat, pod *v1.Pod, info fwk.NodeInfo) v1.ResourceName {
	if len(held) == 0 {
		return ""
	}
	return promises.Lacking(pod, promises.WithSeats(info, held))
}

// describe names no database to the users of another namespace.
func (c *Candidate) describe(held promises.HeldSeat, node *v1.Node) *refusal.Seat {
	seat := &refusal.Seat{Node: node.Name, Timeout: c.state.Profiles.SeatTimeout()}
	if held.Key.Namespace == c.Pod.Namespace {
		seat.Group = held.Key.Name
	}
	return seat
}
