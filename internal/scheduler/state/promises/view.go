package promises

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
)

// View is a database and the promises to it, at one moment. It is a copy, and its holder may change it.
type View struct {
	// Database has its reserved members on their nodes.
	*group.Database
	// Fleet is the one that the members' pins refer to.
	Fleet *topology.Fleet
	// Planned are the seats of the members without data, by member.
	Planned map[string]PlannedSeat
	// Moving are the seats of successors, by MemberMove.
	Moving map[types.UID]MoveSeat
	// Waiting are the members that are reserved, and that Permit has not let go on.
	Waiting sets.Set[string]
	// LeftOut are the members that a plan should do without.
	LeftOut sets.Set[string]
	// Started are the groups that are no longer new.
	Started survival.Groups
	// AddsDisk is true if the subject has run on its node before, and now needs a volume that it did not have.
	AddsDisk bool
	// Withdrawing is true until the members of a withdrawn plan have let go.
	Withdrawing bool
}

// PlannedSeat is where a plan puts a member.
type PlannedSeat struct {
	Node string
	// Evicts is nil unless the member must preempt first. It then has the pods that the plan lets it evict.
	Evicts sets.Set[types.UID]
	// Hold is the name under which the ledger keeps the seat's disk. Plan sets it.
	Hold string
}

// SeatOf returns the node that is kept for a member without data, by a plan or by a move, or "".
func (v *View) SeatOf(member *group.Member) string {
	for _, seat := range v.Moving {
		if seat.Member == member.Name && !member.Returns() {
			return seat.Node
		}
	}
	return v.Planned[member.Name].Node
}

// View returns a database as it is now. It changes nothing.
func (p *Promises) View(key group.Key) *View {
	p.objects.Fleet() // See lockToDerive.
	p.mu.RLock()
	defer p.mu.RUnlock()
	fleet := p.objects.Fleet()
	return p.view(p.derive(key, nil, fleet), fleet)
}

// Refresh brings the promises to a pod's database in line with the stores, and returns the result with the pod as its
// subject. A member's cycle begins with it, since the stores can be ahead of the handlers that mark the database.
func (p *Promises) Refresh(key group.Key, subject *v1.Pod) *View {
	p.lockToDerive()
	defer p.mu.Unlock()
	fleet := p.objects.Fleet()
	db := p.derive(key, subject, fleet)
	p.align(db)
	return p.view(db, fleet)
}

func (p *Promises) view(db *group.Database, fleet *topology.Fleet) *View {
	view := &View{
		Database: db,
		Fleet:    fleet,
		Planned:  map[string]PlannedSeat{},
		Waiting:  sets.New[string](),
		LeftOut:  sets.New[string](),
	}
	rec := p.records[db.Key]
	if rec == nil {
		rec = &record{}
	}

	for member, s := range rec.seats {
		if s.phase == seatPlanned {
			view.Planned[member] = PlannedSeat{Node: s.node, Evicts: s.evicts, Hold: s.hold}
		}
	}
	if len(rec.moves) > 0 {
		view.Moving = map[types.UID]MoveSeat{}
	}
	for move, s := range rec.moves {
		view.Moving[move] = s.ofMove()
	}
	if subject := db.Subject; subject != nil {
		view.AddsDisk = slices.ContainsFunc(subject.Claims, func(claim *v1.PersistentVolumeClaim) bool { return rec.isAdded(subject, claim) })
	}
	for _, r := range rec.reservations {
		if r.heldBack() {
			view.Waiting.Insert(r.Member)
		}
		if r.mustLetGo() {
			view.Withdrawing = true
		}
	}
	for _, member := range db.Members {
		if p.hasStarted(rec, member) {
			view.Started |= member.Groups
		}
		if member.Pod == nil || member == db.Subject {
			continue
		}
		if _, leftOut := rec.leftOut[member.Pod.UID]; leftOut {
			view.LeftOut.Insert(member.Name)
		}
	}
	return view
}
