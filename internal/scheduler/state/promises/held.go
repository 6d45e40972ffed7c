package promises

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
)

// HeldSeat is a seat that takes room on a node.
type HeldSeat struct {
	// Key is the database that it is kept for.
	Key  group.Key
	Size Size
}

// HeldAgainst returns the seats on a node that a pod of the given priority must leave free. It goes by the pods in the
// given NodeInfo, so that it is right in a dry run of preemption too.
func (p *Promises) HeldAgainst(subject Subject, priority int32, info fwk.NodeInfo) []HeldSeat {
	p.mu.RLock()
	defer p.mu.RUnlock()
	node := p.nodes[info.Node().Name]
	if node == nil {
		return nil
	}
	var held []HeldSeat
	for _, s := range node.seats {
		isOwn := s.record.key == subject.Key && s.member == subject.Member
		yields := s.priority < priority
		if s.phase == seatExpired || isOwn || yields || s.isFilledOn(info) {
			continue
		}
		held = append(held, HeldSeat{Key: s.record.key, Size: s.size})
	}
	return held
}

func (s *seat) isFilledOn(info fwk.NodeInfo) bool {
	return slices.ContainsFunc(info.GetPods(), func(other fwk.PodInfo) bool {
		pod := other.GetPod()
		return pod.Name == s.podName && pod.Namespace == s.record.key.Namespace
	})
}

// WithSeats returns a node as it will be when the members of some seats have come. It does not change the given one.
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

// EachEmptySeat calls visit for the seats that are planned or absent. visit must not call Promises.
func (p *Promises) EachEmptySeat(visit func(node string, size *Size)) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for rec := range p.timed {
		for _, s := range rec.seats {
			if s.ages() {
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
