package promises

import (
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

// A plan is a node for each of several members of a database. The planner finds it, and here it is only their planned
// seats, and the reservations that those have turned into.

const (
	// leftOutTime is how long plans do without a pod that failed where one had put it.
	leftOutTime = 30 * time.Second
	// After a withdrawal a database rests for firstPause, and twice as long after each further one, so that a plan that
	// always fails does not spin.
	firstPause   = 50 * time.Millisecond
	maxDoublings = 8
)

// Assignment is one member's part of a plan.
type Assignment struct {
	Member *group.Member
	// Pod is the member's pod, or its model.
	Pod *v1.Pod
	// Claims are its own, and those that it is expected to get.
	Claims []*v1.PersistentVolumeClaim
	Node   string
	// Evicts is as in PlannedSeat.
	Evicts sets.Set[types.UID]
	// Disk is how its claims fit the node.
	Disk *ledger.Fit
}

// Plan gives members of a database their seats, and returns those by member.
func (p *Promises) Plan(key group.Key, plan []Assignment) map[string]PlannedSeat {
	p.mu.Lock()
	defer p.mu.Unlock()
	rec := p.recordOf(key)
	planned := make(map[string]PlannedSeat, len(plan))
	for _, a := range plan {
		s := &seat{
			record:   rec,
			member:   a.Member.Name,
			groups:   a.Member.Groups,
			node:     a.Node,
			podName:  a.Member.PodName(),
			evicts:   a.Evicts,
			expected: a.Claims,
		}
		p.planSeat(s, a.Pod, mounted(a.Member), a.Disk)
		planned[s.member] = PlannedSeat{Node: s.node, Evicts: s.evicts, Hold: s.hold}
	}
	return planned
}

// SeatPreemptor gives a member without data a seat on the node that is being cleared for it, so that its siblings do not
// preempt for the same domain.
func (p *Promises) SeatPreemptor(subject Subject, request *ledger.Request, nodeName string, victims sets.Set[types.UID]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	rec := p.recordOf(subject.Key)
	if s := rec.seats[subject.Member]; s != nil && s.node == nodeName {
		return
	}

	// The seat keeps the disk too, or the victims could go for nothing. If that has gone, the next cycle says so.
	disk := &ledger.Fit{}
	if node := p.objects.Node(nodeName); node != nil {
		if fit, shortfall := p.ledger.Fit(request, node); shortfall == nil {
			disk = fit
		}
	}
	s := &seat{record: rec, member: subject.Member, node: nodeName, podName: subject.Pod.Name, evicts: victims}
	p.planSeat(s, subject.Pod, request.Claims, disk)
}

// planSeat completes and adds the seat of a member without data.
func (p *Promises) planSeat(s *seat, pod *v1.Pod, claims []*v1.PersistentVolumeClaim, disk *ledger.Fit) {
	// A seat can change its member, so the hold is named by a number.
	p.holds++
	s.hold = "seat/" + strconv.FormatInt(p.holds, 10)
	s.phase = seatPlanned
	s.footprint = footprintOf(pod, claims, SizeOf(pod))
	s.vetted = true
	s.disk = disk
	s.priority = corev1helpers.PodPriority(pod)
	p.ledger.Seat(s.hold, disk, s.priority)
	p.addSeat(s)
	p.unbounded.Insert(s.namespace())
}

// Withdraw gives up the plan of a member's database, because the member no longer fits where the plan put it.
func (p *Promises) Withdraw(subject Subject) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.withdraw(p.recordOf(subject.Key), refusal.PlanWithdrawn{Cause: refusal.PodNoLongerFits, Pod: subject.Pod.Name})
}

// withdraw gives up a database's plan: its planned seats end, and its members at Permit are told to let go. It reports
// whether there was a plan.
func (p *Promises) withdraw(rec *record, why refusal.PlanWithdrawn) bool {
	why.Group = rec.key.Name
	hadPlan := false
	for member, s := range rec.seats {
		if s.phase == seatPlanned {
			hadPlan = true
			p.dropSeat(rec, member)
		}
	}
	for _, r := range rec.reservations {
		if r.isWaiting() {
			hadPlan = true
			p.endWait(r, withdrawn, why)
		}
	}
	if hadPlan {
		rec.withdrawals++
		p.logger.V(2).Info("Withdrew a plan", "group", rec.key, "reason", why.Because(), "withdrawals", rec.withdrawals)
	}
	return hadPlan
}

// Failed handles a member that was refused the node that the planner chose, or that cannot make room on its seat. It and
// its siblings are tried again after a pause, and for a while those do not count on it.
func (p *Promises) Failed(subject Subject) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failed(p.recordOf(subject.Key), subject.Pod)
}

// Refused handles a pod that some plugin has refused before Berth reserved it. If a plan that has yet to start counts on
// it, it has failed.
func (p *Promises) Refused(pod *v1.Pod) {
	p.lockToDerive()
	defer p.mu.Unlock()
	rec := p.records[p.objects.KeyOf(pod)]
	if rec == nil {
		return
	}
	db := p.databaseOf(rec)
	isThePod := func(member *group.Member) bool { return member.Pod.UID == pod.UID }
	if p.mayWithdraw(rec, db) && slices.ContainsFunc(p.awaited(rec, db), isThePod) {
		p.failed(rec, pod)
	}
}

func (p *Promises) failed(rec *record, pod *v1.Pod) {
	p.leaveOut(rec, pod)
	hadPlan := p.withdraw(rec, refusal.PlanWithdrawn{Cause: refusal.PodRefused, Pod: pod.Name})
	if !hadPlan {
		rec.withdrawals++ // The pause must grow for a lone member too.
	}
	p.retryAfterPause(rec)
}

func (p *Promises) retryAfterPause(rec *record) {
	pause := firstPause << min(rec.withdrawals, maxDoublings)
	p.waker.WakeAfter(requeue.Database(rec.key), pause)
}

// leaveOut keeps a pod out of its siblings' plans for a while, so that they can start if they are enough.
func (p *Promises) leaveOut(rec *record, pod *v1.Pod) {
	if rec.leftOut == nil {
		rec.leftOut = map[types.UID]time.Time{}
	}
	rec.leftOut[pod.UID] = p.clock.Now().Add(leftOutTime)
	p.timed.Insert(rec)
	p.logger.V(2).Info("Leaving a member out of its group's plans", "pod", klog.KObj(pod), "group", rec.key, "for", leftOutTime)
}

func (p *Promises) expireLeftOut(rec *record, now time.Time) {
	for uid, until := range rec.leftOut {
		if !now.Before(until) {
			delete(rec.leftOut, uid)
			p.waker.Wake(requeue.Database(rec.key))
		}
	}
}

// mayWithdraw reports whether a database's plan, if it has one, can still be given up without stranding a volume.
func (p *Promises) mayWithdraw(rec *record, db *group.Database) bool {
	return rec.waiting() > 0 || p.isNew(rec, db)
}

// isNew reports whether no member of a database has started.
func (p *Promises) isNew(rec *record, db *group.Database) bool {
	return !slices.ContainsFunc(db.Members, func(member *group.Member) bool { return p.hasStarted(rec, member) })
}

// hasStarted reports whether a member has data, is bound, or has been let go on by Permit.
func (p *Promises) hasStarted(rec *record, member *group.Member) bool {
	if member.Pin.Pinned() || slices.ContainsFunc(member.Claims, p.wasBoundForAPod) {
		return true
	}
	isHeldBack := func(r *reservation) bool { return r.Member == member.Name && r.heldBack() }
	return member.Node != "" && !slices.ContainsFunc(rec.reservations, isHeldBack)
}

// wasBoundForAPod reports whether it took a scheduled pod to bind a claim. It then has data, even if its volume reaches
// every node and so pins nobody.
func (p *Promises) wasBoundForAPod(claim *v1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == v1.ClaimBound && storage.Delayed(p.objects.ClassOf(claim))
}
