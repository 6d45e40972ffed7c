package promises

import (
	"strconv"

	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"berth.dev/berth/internal/model/allowance"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/requeue"
)

// A move's seat is kept for its successor, beside any that the member has on the node that it leaves. It belongs to no plan,
// and does not age. It ends when the successor is reserved, or when its move no longer wants it.

// MoveSeat is where a move's successor is to go.
type MoveSeat struct {
	PlannedSeat
	// Member is the successor's name, as far as that is known.
	Member string
	// OverQuota is true while the seat keeps nothing, because its namespace could not have the successor's pod or claims.
	OverQuota bool
}

// SeatMove gives a move a seat in place of any that it has. room is what that counts against the namespace's allowance.
func (p *Promises) SeatMove(key group.Key, move types.UID, a Assignment, room allowance.Room) MoveSeat {
	p.mu.Lock()
	rec := p.recordOf(key)
	s := &seat{
		phase:     seatMoving,
		record:    rec,
		move:      move,
		member:    a.Member.Name,
		groups:    a.Member.Groups,
		node:      a.Node,
		podName:   a.Member.PodName(),
		footprint: footprintOf(a.Pod, mounted(a.Member), SizeOf(a.Pod)),
		priority:  corev1helpers.PodPriority(a.Pod),
		disk:      a.Disk.ForSuccessor(),
		expected:  a.Claims,
		room:      room,
	}
	s.vetted = true
	if rec.isPlanned(s.member) {
		p.dropSeat(rec, s.member)
	}
	p.addMoveSeat(s)
	p.mu.Unlock()

	p.boundByQuotas()
	seated, _ := p.MoveSeat(key, move) // Only the caller's goroutine ends it.
	return seated
}

func (p *Promises) addMoveSeat(s *seat) {
	rec := s.record
	if earlier := rec.moves[s.move]; earlier == nil {
		p.holds++
		s.hold = "move/" + strconv.FormatInt(p.holds, 10)
	} else {
		s.hold = earlier.hold
		s.overQuota = earlier.overQuota
		p.unfileSeat(earlier)
		blocksAsMuch := s.node == earlier.node && s.priority == earlier.priority && s.blocksAllOf(earlier.footprint)
		if !blocksAsMuch {
			p.waker.Wake(requeue.SeatOn(earlier.node))
		}
	}
	if !s.overQuota {
		p.ledger.Seat(s.hold, s.disk, s.priority)
	}
	p.fileSeat(s)
	p.timed.Insert(rec)
	p.unbounded.Insert(s.namespace())
}

// MoveSeat returns a move's seat.
func (p *Promises) MoveSeat(key group.Key, move types.UID) (_ MoveSeat, found bool) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	rec := p.records[key]
	if rec == nil || rec.moves[move] == nil {
		return MoveSeat{}, false
	}
	return rec.moves[move].ofMove(), true
}

func (s *seat) ofMove() MoveSeat {
	return MoveSeat{PlannedSeat: PlannedSeat{Node: s.node, Hold: s.hold}, Member: s.member, OverQuota: s.overQuota}
}

// UnseatMove ends a move's seat, if it has one.
func (p *Promises) UnseatMove(key group.Key, move types.UID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if rec := p.records[key]; rec != nil && rec.moves[move] != nil {
		p.dropMoveSeat(rec.moves[move])
		p.marks.add(key) // The seat may be all that keeps the record.
	}
}

func (p *Promises) dropMoveSeat(s *seat) {
	p.unfileSeat(s)
	p.ledger.Release(s.hold)
	p.waker.Wake(requeue.SeatsIn(s.namespace()))
	p.waker.Wake(requeue.SeatOn(s.node))
	p.logger.V(5).Info("Ended a seat", "group", s.record.key, "member", s.member, "node", s.node, "phase", s.phase)
}

// restoreMoveSeat gives a move its seat back if its successor's binding has failed before any claim got a node.
func (p *Promises) restoreMoveSeat(r *reservation) {
	s := r.moveSeat
	if s == nil || r.record.moves[s.move] != nil {
		return
	}
	claims, _ := p.objects.ClaimsOf(r.Pod) // One that is missing has no node.
	pin := p.objects.PinOf(claims, p.objects.Fleet())
	if pin.Node == "" && p.isMoving(r.Key, s.move) {
		p.addMoveSeat(s)
	}
}
