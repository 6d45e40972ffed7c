package promises

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/allowance"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

// seatPhase says why a seat is kept.
type seatPhase string

const (
	// seatPlanned is for a member that has no data yet. It has disk in the ledger too.
	seatPlanned seatPhase = "planned"
	// seatMoving is for the successor of a move, and has disk in the ledger too. See moving.go.
	seatMoving seatPhase = "moving"
	// seatOccupied is for a pinned member whose pod is bound.
	//
	// It takes no room while that pod is in the scheduler's snapshot, and counts from the moment that it is not. If the
	// seat were made only when the pod is deleted, a pod that the same deletion wakes could be quicker.
	seatOccupied seatPhase = "occupied"
	// seatPending is for a pinned member whose pod has no node yet.
	seatPending seatPhase = "pending"
	// seatAbsent is for a pinned member that has no pod.
	seatAbsent seatPhase = "absent"
	// seatExpired is for one that has been pending or absent too long. It keeps no room, and stays so that it is not given again.
	seatExpired seatPhase = "expired"
)

// seat is what is kept for one member: room on one node, and the distance that anti-affinity asks for.
type seat struct {
	phase  seatPhase
	record *record
	member string
	groups survival.Groups
	// node is empty for a member whose volumes several nodes reach. Its seat keeps only its distance, from whole domains.
	node string
	// podName is the name of the pod that fills the seat.
	podName string
	// footprint is what the seat keeps. It is never nil.
	*footprint
	priority int32
	// age is how long the seat has waited for its member.
	age time.Duration
	// overQuota is true while its namespace could not have a pod for it. It then keeps nothing.
	overQuota bool

	// The next four are for a pinned member.

	// had is what the member was last admitted with on the node, or nil if that is not known.
	had *footprint
	// readFrom is the version of the member's latest pod. It saves reading that at every refresh.
	readFrom podVersion
	// pending is that pod, as long as it has no node.
	pending *v1.Pod
	// awaitsRoom is true if that pod was last refused only because of the other pods on its node.
	awaitsRoom bool

	// hold and evicts are as in PlannedSeat, and disk is what hold keeps. They are only for a seat that is planned or moving.
	hold   string
	evicts sets.Set[types.UID]
	disk   *ledger.Fit
	// expected are the claims of a planned member, of which some may not exist yet.
	expected []*v1.PersistentVolumeClaim

	// move is the MemberMove of a moving seat, and room what the seat counts against its namespace's allowance.
	move types.UID
	room allowance.Room
}

// ages reports whether the seat is waiting for its member, and so will end if that does not come.
func (s *seat) ages() bool {
	return s.phase == seatPlanned || s.phase == seatAbsent || s.phase == seatPending
}

// isEmpty reports whether the seat is planned, moving or absent.
func (s *seat) isEmpty() bool { return s.isAhead() || s.phase == seatAbsent }

// isAhead reports whether the seat is for a member that has no data on its node.
func (s *seat) isAhead() bool { return s.phase == seatPlanned || s.phase == seatMoving }

func (s *seat) namespace() string { return s.record.key.Namespace }

// addSeat gives a member a seat, in place of any that it has.
func (p *Promises) addSeat(s *seat) {
	p.dropSeat(s.record, s.member)
	p.fileSeat(s)
	if s.ages() {
		p.timed.Insert(s.record)
	}
	p.logger.V(5).Info("Keeping a seat", "group", s.record.key, "member", s.member, "node", s.node, "phase", s.phase)
}

// dropSeat ends a member's seat, if it has one, and has the pods that it blocked tried again.
func (p *Promises) dropSeat(rec *record, member string) {
	s := rec.seats[member]
	if s == nil {
		return
	}
	p.unfileSeat(s)
	if s.phase == seatPlanned {
		p.ledger.Release(s.hold)
		p.waker.Wake(requeue.SeatsIn(rec.key.Namespace))
	}
	p.waker.Wake(requeue.SeatOn(s.node))
	p.logger.V(5).Info("Ended a seat", "group", rec.key, "member", member, "node", s.node, "phase", s.phase)
}

// alignSeats gives a seat to each member that is pinned, and ends the seats that are no longer needed.
func (p *Promises) alignSeats(rec *record, db *group.Database) {
	nameSeats(rec, db)

	members := make(sets.Set[string], len(db.Members))
	for _, member := range db.Members {
		members.Insert(member.Name)
		s := rec.seats[member.Name]
		switch {
		case s != nil && isStillPlanned(s, member):
		case member.Pin.Nodes.Len() > 0 && !isGone(member):
			p.seatPinned(rec, db, member)
		case s != nil && member.Presumed && p.mayReturn(s, db):
			p.vacate(s)
		default:
			p.dropSeat(rec, member.Name)
		}
	}

	for name, s := range rec.seats {
		if members.Has(name) {
			continue
		}
		if p.mayReturn(s, db) {
			p.vacate(s)
			continue
		}
		if s.phase == seatPlanned && rec.waiting() > 0 {
			p.withdraw(rec, refusal.PlanWithdrawn{Cause: refusal.GroupShrunk})
		}
		p.dropSeat(rec, name)
	}
}

// isGone reports whether a member is lost or only presumed, and no pod has come to replace it.
func isGone(member *group.Member) bool { return (member.Lost || member.Presumed) && member.Pod == nil }

// mayReturn reports whether a seat is that of a member that has run, and of which only the notes on its claims now speak.
// Without a declared size nothing tells a restart from a scale-down, so it keeps its seat until that expires.
func (p *Promises) mayReturn(s *seat, db *group.Database) bool {
	if db.Declared || s.had == nil || s.phase == seatExpired {
		return false
	}
	isLive := func(pod *v1.Pod) bool { return !group.Finished(pod) && pod.DeletionTimestamp == nil }
	return slices.ContainsFunc(s.claims, func(name string) bool {
		claim := p.objects.Claim(s.namespace(), name)
		if claim == nil || claim.DeletionTimestamp != nil || slices.ContainsFunc(p.objects.Mounting(claim), isLive) {
			return false
		}
		note, found := p.objects.NoteOn(claim)
		return found && note.Set.Name == "" && note.Member == s.member && note.Identity(claim.Namespace).Key == db.Key
	})
}

// isStillPlanned reports whether a member still needs the seat that a plan gave it.
func isStillPlanned(s *seat, member *group.Member) bool {
	if s.phase != seatPlanned || isGone(member) || member.Node != "" || member.Pin.Node != "" {
		return false
	}
	// A member with a zonal volume picks its node anew, unless victims are making room for it on this one.
	return !member.Pin.Pinned() || s.evicts != nil
}

// nameSeats hands the seats of members that were only declared to the members that have come since.
func nameSeats(rec *record, db *group.Database) {
	var unnamed []*seat
	for _, s := range rec.seats {
		if group.Unnamed(s.member) {
			unnamed = append(unnamed, s)
		}
	}
	if len(unnamed) == 0 {
		return
	}
	// Unnamed members are numbered from 0, so when one of them gets a name, it is the last number that falls away.
	slices.SortFunc(unnamed, func(a, b *seat) int {
		return cmp.Or(cmp.Compare(len(b.member), len(a.member)), cmp.Compare(b.member, a.member))
	})

	for _, member := range db.Members {
		hasPlace := member.Node != "" || member.Pin.Pinned() || rec.seats[member.Name] != nil
		if hasPlace || group.Unnamed(member.Name) {
			continue
		}
		i := slices.IndexFunc(unnamed, func(s *seat) bool { return s.groups == member.Groups })
		if i >= 0 {
			renameSeat(unnamed[i], member)
			unnamed = slices.Delete(unnamed, i, i+1)
		}
	}
}

// ageSeats adds time to the seats that wait for their members, and ends those that have waited too long.
func (p *Promises) ageSeats(rec *record, elapsed time.Duration) {
	for _, s := range rec.seats {
		if !s.ages() || p.isPaused(s) {
			continue
		}
		s.age += elapsed
		if s.age >= p.profiles.SeatTimeout() {
			p.expire(s)
		}
	}
}

// isPaused reports whether a pinned member would come back if it could: its pod is being bound or waits for room, or its
// node is being serviced. Or it has not left at all. That time is not held against it.
func (p *Promises) isPaused(s *seat) bool {
	if s.phase == seatPlanned {
		return false
	}
	if s.phase == seatAbsent && p.runsUnderAnotherName(s) {
		return true
	}
	if s.pending != nil && (s.awaitsRoom || p.reservations[s.pending.UID] != nil) {
		return true
	}
	for node := range p.nodesOf(s) {
		if topology.InService(node) {
			return false
		}
	}
	return true
}

// runsUnderAnotherName reports whether an absent member's pod is there after all. A StatefulSet whose template gains a label
// is another database at once, while its pods stay in the old one until they are rolled.
func (p *Promises) runsUnderAnotherName(s *seat) bool {
	pod := p.objects.Pod(s.namespace(), s.podName)
	return pod != nil && pod.Spec.NodeName != "" && !group.Finished(pod)
}

func (p *Promises) expire(s *seat) {
	p.logger.V(2).Info("A seat has expired", "group", s.record.key, "member", s.member, "node", s.node, "phase", s.phase)
	if s.phase == seatPlanned {
		p.dropSeat(s.record, s.member)
		p.Mark(s.record.key)
		return
	}
	s.phase = seatExpired
	p.marks.add(s.record.key) // Its disk goes at the next refresh.
	p.waker.Wake(requeue.SeatOn(s.node))
}
