package promises

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/requeue"
)

// seatPhase says why a seat is kept.
type seatPhase string

const (
	// seatPlanned is for a member that has no data yet. It has disk in the ledger too.
	seatPlanned seatPhase = "planned"
	// seatOccupied is for a member that is pinned to the node, and has a pod.
	//
	// It takes no room while that pod is in the scheduler's snapshot, and counts from the moment that it is not. If the
	// seat were made only when the pod is deleted, a pod that the same deletion wakes could be quicker.
	seatOccupied seatPhase = "occupied"
	// seatAbsent is for a member that is pinned to the node, and has no pod.
	seatAbsent seatPhase = "absent"
	// seatExpired is for one that has been absent too long. It keeps no room, and stays so that it is not given again.
	seatExpired seatPhase = "expired"
)

// seat is the room kept on one node for one member.
type seat struct {
	phase  seatPhase
	record *record
	member string
	groups survival.Groups
	node   string
	// podName is the name of the pod that fills the seat.
	podName  string
	size     Size
	priority int32
	// sizedBy is the version of the pod that size was read from. It saves reading it at every refresh.
	sizedBy podVersion
	// age is how long the seat has been planned or absent.
	age time.Duration

	// hold and evicts are as in PlannedSeat, and only for a seat that is planned.
	hold   string
	evicts sets.Set[types.UID]
}

type podVersion struct {
	uid        types.UID
	generation int64
}

func versionOf(pod *v1.Pod) podVersion {
	return podVersion{uid: pod.UID, generation: pod.Generation}
}

// ages reports whether the seat is waiting for its member, and so will end if that does not come.
func (s *seat) ages() bool { return s.phase == seatPlanned || s.phase == seatAbsent }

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
	}
	p.waker.Wake(requeue.SeatOn(s.node))
	p.logger.V(5).Info("Ended a seat", "group", rec.key, "member", member, "node", s.node, "phase", s.phase)
}

// alignSeats gives a seat to each member that is pinned to one node, and ends the seats that are no longer needed.
func (p *Promises) alignSeats(rec *record, db *group.Database) {
	nameSeats(rec, db)

	members := make(sets.Set[string], len(db.Members))
	for _, member := range db.Members {
		members.Insert(member.Name)
		if member.Pin.Nodes.Len() == 1 && !isGone(member) {
			p.seatPinned(rec, db, member)
		} else if s := rec.seats[member.Name]; s != nil && !isStillPlanned(s, member) {
			p.dropSeat(rec, member.Name)
		}
	}

	for name, s := range rec.seats {
		if members.Has(name) {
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

// isStillPlanned reports whether a member that is not pinned to one node still needs the seat that a plan gave it.
func isStillPlanned(s *seat, member *group.Member) bool {
	if s.phase != seatPlanned || isGone(member) || member.Node != "" {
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

// seatPinned keeps the seat of a member that is pinned to one node. It has the size of the member's pod, or else of its
// last one, or else of its model.
func (p *Promises) seatPinned(rec *record, db *group.Database, member *group.Member) {
	current := rec.seats[member.Name]
	isAtData := current != nil && current.phase != seatPlanned && current.node == member.Pin.Node
	if isAtData && member.Pod == nil {
		p.vacate(current)
		return
	}

	pod := member.Pod
	phase := seatOccupied
	if pod == nil {
		pod = db.Models([]*group.Member{member})[0].Pod
		phase = seatAbsent
	}
	if pod == nil || !p.profiles.Serves(pod) {
		p.dropSeat(rec, member.Name)
		return
	}
	if isAtData && current.phase == seatOccupied && current.sizedBy == versionOf(pod) {
		return
	}

	next := &seat{
		phase:    phase,
		record:   rec,
		member:   member.Name,
		groups:   member.Groups,
		node:     member.Pin.Node,
		podName:  member.PodName(),
		size:     SizeOf(pod),
		priority: corev1helpers.PodPriority(pod),
		sizedBy:  versionOf(pod),
	}
	if isAtData && next.blocksAllOf(current) {
		*current = *next // No pod that was refused can fit now, so there is nobody to wake.
		return
	}
	p.addSeat(next)
}

// blocksAllOf reports whether a seat refuses every pod that an earlier one on the same node did.
func (s *seat) blocksAllOf(earlier *seat) bool {
	return s.podName == earlier.podName && s.priority == earlier.priority && s.size.covers(&earlier.size)
}

// vacate starts the timer of a seat whose pod has gone.
func (p *Promises) vacate(s *seat) {
	if s.phase != seatOccupied {
		return
	}
	s.phase = seatAbsent
	p.timed.Insert(s.record)
	p.logger.V(5).Info("Keeping a seat", "group", s.record.key, "member", s.member, "node", s.node, "phase", s.phase)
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

// isPaused reports whether a member cannot come back because its node is being serviced. That time is not held against it.
func (p *Promises) isPaused(s *seat) bool {
	node := p.objects.Node(s.node)
	return s.phase == seatAbsent && node != nil && !topology.InService(node)
}

func (p *Promises) expire(s *seat) {
	p.logger.V(2).Info("A seat has expired", "group", s.record.key, "member", s.member, "node", s.node, "phase", s.phase)
	if s.phase == seatPlanned {
		p.dropSeat(s.record, s.member)
		p.Mark(s.record.key)
		return
	}
	s.phase = seatExpired
	p.waker.Wake(requeue.SeatOn(s.node))
}
