package cycle

import (
	"sync"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/state/promises"
)

// HeldSeats returns the seats on a node that hold against the candidate.
func (c *Candidate) HeldSeats(info fwk.NodeInfo) []promises.HeldSeat {
	return c.state.Promises.HeldAgainst(c.Subject, c.Storage.Priority, info)
}

// Newcomer returns the candidate as the seats see it, in the form of the given pod.
func (c *Candidate) Newcomer(form *v1.Pod) promises.Newcomer {
	return promises.Newcomer{Subject: c.Subject, Model: form, Priority: c.Storage.Priority, Pinned: c.Storage.Pinned, SparesData: c.SparesData}
}

// SeatCheck checks one pod against the seats, for one cycle or probe. It is safe for concurrent use.
type SeatCheck struct {
	candidate *Candidate
	pod       *v1.Pod
	// closed is worked out when the first node is checked.
	closed func() map[promises.Domain]promises.Taking
}

// CheckSeats returns a check for the candidate's own pod or, in a probe, for a sibling's.
func (c *Candidate) CheckSeats(pod *v1.Pod) *SeatCheck {
	check := &SeatCheck{candidate: c, pod: pod}
	check.closed = sync.OnceValue(func() map[promises.Domain]promises.Taking { return c.state.Promises.Closed(c.Newcomer(pod)) })
	return check
}

// Clone implements fwk.StateData. No victim of a preemption changes what a check has worked out.
func (s *SeatCheck) Clone() fwk.StateData { return s }

// Takes returns what the pod would take from a seat if it had a node, or "". The candidate is then tried again when that
// seat ends.
func (s *SeatCheck) Takes(info fwk.NodeInfo) v1.ResourceName {
	taking := s.candidate.state.Promises.TakenOn(s.candidate.Newcomer(s.pod), info)
	if taking == nil && !s.candidate.Storage.Pinned {
		taking = s.takenAround(info.Node())
	}
	if taking == nil {
		return ""
	}
	s.candidate.findings.noteSeat(s.describe(taking, info.Node()))
	return taking.What
}

// takenAround is for the seats whose members need a whole domain free of the pod.
func (s *SeatCheck) takenAround(node *v1.Node) *promises.Taking {
	closed := s.closed()
	if len(closed) == 0 {
		return nil
	}
	for key, value := range node.Labels {
		if taking, isClosed := closed[promises.Domain{Key: key, Value: value}]; isClosed {
			return &taking
		}
	}
	return nil
}

// describe names no database to the users of another namespace.
func (s *SeatCheck) describe(taking *promises.Taking, node *v1.Node) *refusal.Seat {
	c := s.candidate
	seat := &refusal.Seat{Node: node.Name, Timeout: c.state.Profiles.SeatTimeout()}
	if taking.Key.Namespace == c.Pod.Namespace {
		seat.Group = taking.Key.Name
	}
	return seat
}
