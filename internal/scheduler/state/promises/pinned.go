package promises

import (
	"cmp"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
	"berth.dev/berth/internal/scheduler/requeue"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// A template or a pending pod says whatever a tenant likes. So the seat of a pinned member is no larger than what its node
// has admitted: as its last pod showed, or after a restart as the note on its volume says. Only without either is the pod
// or its model believed.

type podVersion struct {
	uid     types.UID
	version string
	isBound bool
}

func versionOf(pod *v1.Pod) podVersion {
	return podVersion{uid: pod.UID, version: pod.ResourceVersion, isBound: pod.Spec.NodeName != ""}
}

// seatPinned keeps the seat of a member that is pinned to some nodes.
func (p *Promises) seatPinned(rec *record, db *group.Database, member *group.Member) {
	current := rec.seats[member.Name]
	isAtData := current != nil && current.phase != seatPlanned && current.node == member.Pin.Node
	if isAtData && member.Pod == nil {
		p.vacate(current)
		return
	}
	if isAtData && current.readFrom == versionOf(member.Pod) {
		return
	}

	next := &seat{record: rec, member: member.Name, groups: member.Groups, node: member.Pin.Node, podName: member.PodName()}
	if isAtData {
		next.had = current.had
	}
	isKept := p.furnish(next, db, member)
	switch {
	case !isKept:
		p.dropSeat(rec, member.Name)
	case isAtData:
		p.replaceSeat(current, next)
	default:
		p.addSeat(next)
	}
}

// furnish works out the phase of a pinned member's seat, and what it keeps. It returns false if Berth is not to place the
// member, or knows nothing of what it needs.
func (p *Promises) furnish(s *seat, db *group.Database, member *group.Member) bool {
	pod := member.Pod
	if pod == nil {
		pod = db.Models([]*group.Member{member})[0].Pod
	}
	if pod != nil && !p.profiles.Serves(pod) {
		return false
	}
	if member.Pod != nil && pod.Spec.NodeName != "" {
		s.occupy(member)
		return true
	}

	note, isNoted := p.noteOf(member)
	if pod == nil && !isNoted {
		return false
	}
	if pod == nil {
		pod = &v1.Pod{}
	}
	asked := footprintOf(pod, mounted(member), SizeOf(pod))
	if s.had == nil && isNoted && s.node != "" {
		s.had = asked.withSize(sizeOfList(note.Requests))
		s.had.priorityClass = note.PriorityClass
	}
	s.priority = corev1helpers.PodPriority(pod)
	if member.Pod != nil {
		s.await(pod, asked)
		return true
	}

	s.phase = seatAbsent
	s.footprint = cmp.Or(s.had, asked)
	if isNoted {
		s.priority = note.Priority
	}
	return true
}

// occupy is for a member whose pod is bound.
func (s *seat) occupy(member *group.Member) {
	var size Size
	if s.node != "" {
		size = sizeOfList(room.Admitted(member.Pod))
	}
	s.phase = seatOccupied
	s.footprint = footprintOf(member.Pod, mounted(member), size)
	s.vetted = true
	s.had = s.footprint
	s.priority = corev1helpers.PodPriority(member.Pod)
	s.readFrom = versionOf(member.Pod)
}

// await is for a member whose pod is pending. What it asks for beyond what it had, it competes for like any other pod.
func (s *seat) await(pod *v1.Pod, asked *footprint) {
	s.phase = seatPending
	s.pending = pod
	s.readFrom = versionOf(pod)
	s.footprint = asked
	if s.had != nil {
		asked.size = asked.size.atMost(&s.had.size)
		asked.vetted = s.had.vetted && asked.repelsLike(s.had)
	}
}

// noteOf returns what a member's volumes say that it was last admitted with.
func (p *Promises) noteOf(member *group.Member) (note room.Note, found bool) {
	for _, claim := range member.Claims {
		note, found = room.NoteOn(p.objects.Volume(claim.Spec.VolumeName), claim)
		if found {
			break
		}
	}
	return note, found
}

// replaceSeat gives a member a new seat on the same node.
func (p *Promises) replaceSeat(current, next *seat) {
	isSameWait := next.pending != nil && next.readFrom.uid == current.readFrom.uid
	if isSameWait {
		next.age = current.age
		next.awaitsRoom = current.awaitsRoom
	}
	if isSameWait && current.phase == seatExpired {
		next.phase = seatExpired
	}

	// A new pod that is pending may be one that its node could never take.
	mayBeOfNoUse := next.pending != nil && !isSameWait
	blocksAsMuch := next.podName == current.podName && next.priority == current.priority && next.blocksAllOf(current.footprint)
	if mayBeOfNoUse || !blocksAsMuch {
		p.waker.Wake(requeue.SeatOn(current.node))
	}
	p.unfileSeat(current)
	p.fileSeat(next)
	if next.ages() {
		p.timed.Insert(next.record)
	}
}

// vacate handles a seat whose member has no pod. It starts the timer, unless that has run out.
func (p *Promises) vacate(s *seat) {
	if s.phase != seatOccupied && s.pending == nil {
		return
	}
	next := *s
	next.footprint = cmp.Or(s.had, s.footprint)
	next.pending = nil
	next.awaitsRoom = false
	if s.phase != seatExpired {
		next.phase = seatAbsent
	}
	p.replaceSeat(s, &next)
	p.logger.V(5).Info("Keeping a seat", "group", s.record.key, "member", s.member, "node", s.node, "phase", next.phase)
}

// noteLastSize handles a bound pod that is deleted. A resize ends with a change of the status alone, which marks nothing.
func (p *Promises) noteLastSize(pod *v1.Pod) {
	node := p.nodes[pod.Spec.NodeName]
	if node == nil {
		return
	}
	i := slices.IndexFunc(node.seats, func(s *seat) bool { return s.readFrom.isBound && s.readFrom.uid == pod.UID })
	if i < 0 {
		return
	}
	current := node.seats[i]
	next := *current
	next.footprint = current.withSize(sizeOfList(room.Admitted(pod)))
	next.had = next.footprint
	p.replaceSeat(current, &next)
}

// AwaitsRoom notes whether a pinned member's pod has been refused only because of the other pods on its node. While that
// is so its seat lasts, so that the room which those leave is kept for it. If it waits for anything else, the seat expires.
// So does that of a member that is not known to have run there, which could ask for the whole node.
func (p *Promises) AwaitsRoom(subject Subject, statuses fwk.NodeToStatusReader) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.seatOf(subject)
	if s == nil || s.had == nil || s.node == "" || s.pending == nil || s.pending.UID != subject.Pod.UID {
		return
	}
	// Two members that waited for each other's seats would otherwise do so for ever.
	status := statuses.Get(s.node)
	s.awaitsRoom = status.Code() == fwk.Unschedulable && status.Plugin() != berthconfig.BerthSeats
	if s.awaitsRoom && s.phase == seatExpired {
		s.phase = seatPending
		s.age = 0
		p.timed.Insert(s.record)
	}
}

// seatOf returns a subject's own seat, or nil.
func (p *Promises) seatOf(subject Subject) *seat {
	if rec := p.records[subject.Key]; rec != nil {
		return rec.seats[subject.Member]
	}
	return nil
}

// nodesOf yields the nodes to which a seat's member may come.
func (p *Promises) nodesOf(s *seat) iter.Seq[*v1.Node] {
	return func(yield func(*v1.Node) bool) {
		if s.node != "" {
			if node := p.objects.Node(s.node); node != nil {
				yield(node)
			}
			return
		}
		var claims []*v1.PersistentVolumeClaim
		for _, name := range s.claims {
			if claim := p.objects.Claim(s.namespace(), name); claim != nil {
				claims = append(claims, claim)
			}
		}
		fleet := p.objects.Fleet()
		for i := range p.objects.PinOf(claims, fleet).Nodes.All() {
			// The fleet's copy may have an older status.
			if node := p.objects.Node(fleet.Node(i).Name); node != nil && !yield(node) {
				return
			}
		}
	}
}
