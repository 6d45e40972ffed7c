package promises

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/model/group"
)

// record is what is promised to one database. It goes with the database's last member.
type record struct {
	key group.Key
	// seats are keyed by member.
	seats map[string]*seat
	// moves are the seats of successors, keyed by MemberMove.
	moves        map[types.UID]*seat
	reservations []*reservation
	// firstOn is the node of its first member, which is usually the first primary.
	firstOn string
	// plan goes with its planned seats.
	plan PlanNote
	// withdrawals counts the plans given up since a member was last bound.
	withdrawals int
	// leftOut are the pods that failed where a plan had put them, and until when plans do without them.
	leftOut map[types.UID]time.Time
}

// nodeRecord is what is promised on one node. It goes when it is empty.
type nodeRecord struct {
	seats []*seat
	// reservations are in the order in which they were made.
	reservations []*reservation
	// firsts counts the databases whose first member is here.
	firsts int
}

// recordOf returns a database's record, which it makes if there is none.
func (p *Promises) recordOf(key group.Key) *record {
	if p.records[key] == nil {
		p.records[key] = &record{key: key, seats: map[string]*seat{}}
	}
	return p.records[key]
}

// allSeats yields the seats of the members, and those of the moves.
func (rec *record) allSeats(yield func(*seat) bool) {
	for _, s := range rec.seats {
		if !yield(s) {
			return
		}
	}
	for _, s := range rec.moves {
		if !yield(s) {
			return
		}
	}
}

// hasTimer reports whether a tick has anything to do for the record, or it has a seat that is empty.
func (rec *record) hasTimer() bool {
	for _, s := range rec.seats {
		if s.ages() {
			return true
		}
	}
	atPermit := func(r *reservation) bool { return r.phase == atPermit }
	return len(rec.leftOut) > 0 || len(rec.moves) > 0 || slices.ContainsFunc(rec.reservations, atPermit)
}

// editNode changes what is promised on a node.
func (p *Promises) editNode(name string, edit func(*nodeRecord)) {
	node := p.nodes[name]
	if node == nil {
		node = &nodeRecord{}
		p.nodes[name] = node
	}
	edit(node)
	if len(node.seats) == 0 && len(node.reservations) == 0 && node.firsts == 0 {
		delete(p.nodes, name)
	}
}

func (p *Promises) fileSeat(s *seat) {
	switch {
	case s.phase != seatMoving:
		s.record.seats[s.member] = s
	case s.record.moves == nil:
		s.record.moves = map[types.UID]*seat{s.move: s}
	default:
		s.record.moves[s.move] = s
	}
	if s.reachesBeyondNode() {
		p.farReaching.Insert(s)
	}
	if s.node != "" {
		p.editNode(s.node, func(node *nodeRecord) { node.seats = append(node.seats, s) })
	}
}

func (s *seat) isFiled() bool { return s.record.seats[s.member] == s || s.record.moves[s.move] == s }

func (p *Promises) unfileSeat(s *seat) {
	if s.phase == seatMoving {
		delete(s.record.moves, s.move)
	} else {
		delete(s.record.seats, s.member)
	}
	p.farReaching.Delete(s)
	if s.node != "" {
		p.editNode(s.node, func(node *nodeRecord) { node.seats = without(node.seats, s) })
	}
}

// renameSeat hands a seat to another member of the same database.
func renameSeat(s *seat, member *group.Member) {
	delete(s.record.seats, s.member)
	s.member = member.Name
	s.podName = member.PodName()
	s.record.seats[s.member] = s
}

func (p *Promises) fileReservation(r *reservation) {
	p.reservations[r.Pod.UID] = r
	p.editNode(r.node, func(node *nodeRecord) { node.reservations = append(node.reservations, r) })
	if r.record != nil {
		r.record.reservations = append(r.record.reservations, r)
	}
}

func (p *Promises) unfileReservation(r *reservation) {
	delete(p.reservations, r.Pod.UID)
	p.editNode(r.node, func(node *nodeRecord) { node.reservations = without(node.reservations, r) })
	if r.record != nil {
		r.record.reservations = without(r.record.reservations, r)
	}
}

// moveFirst notes where a database's first member is. node is empty if it is nowhere.
func (p *Promises) moveFirst(rec *record, node string) {
	if rec.firstOn == node {
		return
	}
	if rec.firstOn != "" {
		p.editNode(rec.firstOn, func(node *nodeRecord) { node.firsts-- })
	}
	if node != "" {
		p.editNode(node, func(node *nodeRecord) { node.firsts++ })
	}
	rec.firstOn = node
}

// EachFirst calls visit with each node that has first members of databases, and how many. visit must not call Promises.
func (p *Promises) EachFirst(visit func(node string, count int)) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for name, node := range p.nodes {
		if node.firsts > 0 {
			visit(name, node.firsts)
		}
	}
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
