package promises

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/state/filters"
)

// HeldSeat is a seat that takes room on a node.
type HeldSeat struct {
	// Key is the database that it is kept for.
	Key  group.Key
	Size Size
}

func (s *seat) held() HeldSeat { return HeldSeat{Key: s.record.key, Size: s.size} }

// HeldAgainst returns the seats on a node that a pod of the given priority must leave free. It goes by the pods in the
// given NodeInfo, so that it is right in a dry run of preemption too.
func (p *Promises) HeldAgainst(subject Subject, priority int32, info fwk.NodeInfo) []HeldSeat {
	p.mu.RLock()
	defer p.mu.RUnlock()
	var held []HeldSeat
	for _, s := range p.heldOn(subject, priority, info) {
		held = append(held, s.held())
	}
	return held
}

// heldOn allocates nothing for a node whose members are all there.
func (p *Promises) heldOn(subject Subject, priority int32, info fwk.NodeInfo) []*seat {
	node := p.nodes[info.Node().Name]
	if node == nil {
		return nil
	}
	var held []*seat
	for _, s := range node.seats {
		if s.holdsAgainst(subject, priority) && !s.isFilledOn(info) && p.isOfUseOn(s, info.Node(), p.FiltersOf(subject.Pod)) {
			held = append(held, s)
		}
	}
	return held
}

func (s *seat) holdsAgainst(subject Subject, priority int32) bool {
	isSuccessor := s.phase == seatMoving && s.move == subject.Move
	isOwn := s.record.key == subject.Key && (s.member == subject.Member || isSuccessor)
	yields := s.priority < priority
	return s.phase != seatExpired && !s.overQuota && !isOwn && !yields
}

// isOfUseOn reports whether a seat's member could run on its node if that had no other pod.
func (p *Promises) isOfUseOn(s *seat, node *v1.Node, set *filters.Set) bool {
	if s.isAhead() {
		return true
	}
	if s.pending != nil && !p.objects.Fleet().Admitting(s.pending, nil)(node) {
		return false
	}
	empty := framework.NewNodeInfo()
	empty.SetNode(node)
	pod := s.comingPod()
	lacking := set.LackingResources(pod, empty)
	if len(lacking) == 0 {
		return true
	}

	// A node that has restarted offers no devices until their plugin is back.
	asks := SizeOf(pod)
	isBeyondHope := func(name v1.ResourceName) bool {
		hadDevice := v1helper.IsExtendedResourceName(name) && s.had != nil && !asks.exceedsIn(name, &s.had.size)
		return !hadDevice
	}
	return !slices.ContainsFunc(lacking, isBeyondHope)
}

// comingPod returns the pod that a seat waits for, or else its phantom.
func (s *seat) comingPod() *v1.Pod {
	if s.pending != nil {
		return s.pending
	}
	return s.phantom(s.namespace())
}

func (s *seat) isFilledOn(info fwk.NodeInfo) bool {
	return slices.ContainsFunc(info.GetPods(), func(other fwk.PodInfo) bool {
		pod := other.GetPod()
		return pod.Name == s.podName && pod.Namespace == s.record.key.Namespace
	})
}

// WithSeats returns a node as full as it will be when the members of some seats have come. It does not change the given one.
func WithSeats(info fwk.NodeInfo, seats []HeldSeat) fwk.NodeInfo {
	if len(seats) == 0 {
		return info
	}
	info = info.Snapshot()
	for i := range seats {
		addPod(info, seats[i].Size.Phantom())
	}
	return info
}

// EachEmptySeat calls visit for the seats that are planned, moving or absent. visit must not call Promises.
func (p *Promises) EachEmptySeat(visit func(node string, size *Size)) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for rec := range p.timed {
		for s := range rec.allSeats {
			if s.isEmpty() && s.node != "" && !s.overQuota {
				visit(s.node, &s.size)
			}
		}
	}
}

// IsPlanned reports whether a member has a seat in a plan.
func (p *Promises) IsPlanned(key group.Key, member string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	rec := p.records[key]
	return rec != nil && rec.isPlanned(member)
}

func (rec *record) isPlanned(member string) bool {
	s := rec.seats[member]
	return s != nil && s.phase == seatPlanned
}
