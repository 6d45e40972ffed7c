package promises

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/metrics"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/ledger"
)

// reservationPhase says how far a pod has come on its way to its node.
type reservationPhase string

const (
	// reserved means that it has not reached Berth's Permit. A pod that is no member stays so until it is bound.
	reserved reservationPhase = "reserved"
	// atPermit means that it has a wait, which has not been released.
	atPermit reservationPhase = "atPermit"
	// permitted means that its volumes may be made.
	permitted reservationPhase = "permitted"
	// bound means that the API server has accepted its binding, and the informer has yet to show that.
	bound reservationPhase = "bound"
)

// reservation is a pod from Reserve until the informer shows it bound, or until Unreserve.
type reservation struct {
	Subject
	phase reservationPhase
	node  string
	// record is nil for a pod that is no member.
	record *record
	// wait is nil until the pod has been atPermit.
	wait *wait
	// moveSeat is the seat that it has taken as a move's successor, or nil.
	moveSeat *seat
}

// heldBack reports whether no volume can have been made for the reservation yet.
func (r *reservation) heldBack() bool { return r.phase == reserved || r.phase == atPermit }

// Reserve takes a node's room and disk for a pod, in place of its planned seat. It returns nil, or why the node can no
// longer take the pod. Two plugins call it for each pod, and the second call does nothing.
func (p *Promises) Reserve(subject Subject, request *ledger.Request, nodeName string) refusal.Refusal {
	p.mu.Lock()
	defer p.mu.Unlock()
	pod := subject.Pod
	if p.reservations[pod.UID] != nil {
		return nil
	}
	node := p.objects.Node(nodeName)
	if node == nil {
		return refusal.NodeChanged{Node: nodeName}
	}
	shortfall := p.ledger.Reserve(string(pod.UID), request, node)
	if shortfall != nil {
		return refusal.NodeChanged{Node: nodeName, Disk: &refusal.Storage{Shortfall: *shortfall}}
	}

	// What the pod subscribed to while it was being filtered no longer concerns it.
	p.waker.Forget(pod.UID)
	r := &reservation{Subject: subject, phase: reserved, node: nodeName}
	if subject.Member != "" {
		r.record = p.recordOf(subject.Key)
		if r.record.isPlanned(subject.Member) {
			// The pods that the seat blocked are tried again, if only to learn that the room is taken.
			p.dropSeat(r.record, subject.Member)
		}
		r.moveSeat = r.record.moves[subject.Move]
		if r.moveSeat != nil {
			p.dropMoveSeat(r.moveSeat)
		}
		p.Mark(subject.Key)
	}
	p.fileReservation(r)
	p.logger.V(5).Info("Reserved a node", "pod", klog.KObj(pod), "group", subject.Key, "node", nodeName)
	return nil
}

// Unreserve gives back what Reserve took. If that leaves a plan unable to start, it withdraws the plan. A second call
// does nothing.
func (p *Promises) Unreserve(pod *v1.Pod) {
	p.lockToDerive()
	defer p.mu.Unlock()
	r := p.reservations[pod.UID]
	if r == nil {
		return
	}
	p.end(r)
	rec := r.record
	if rec == nil {
		return
	}

	if r.phase == atPermit {
		p.observeWait(r, metrics.Withdrawn)
		// Berth has sent it back, so Berth must wake it. The scheduler retries any other failure after its back-off.
		p.waker.Subscribe(pod, requeue.Database(r.Key))
	}
	isToBlame := r.heldBack() && !r.mustLetGo()
	if isToBlame {
		p.leaveOut(rec, pod)
	}
	siblingsWaitForIt := r.heldBack() && rec.waiting() > 0
	if siblingsWaitForIt || p.isNew(rec, p.databaseOf(rec)) {
		p.withdraw(rec, refusal.PlanWithdrawn{Cause: refusal.PodFailed, Pod: pod.Name})
	}
	p.retryAfterPause(rec)
}

// Bound records that the API server has accepted a pod's binding. A second call does nothing.
func (p *Promises) Bound(pod *v1.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.reservations[pod.UID]
	if r == nil {
		return
	}
	r.phase = bound
	if r.record != nil {
		r.record.withdrawals = 0
	}
	p.endIfSeenBound(r)
}

// PodLeftQueue handles a pod that the informer shows bound, or deleted.
func (p *Promises) PodLeftQueue(pod *v1.Pod, deleted bool) {
	deletedWhilePending := deleted && pod.Spec.NodeName == ""
	if deletedWhilePending {
		p.lockToDerive()
	} else {
		p.mu.Lock()
	}
	defer p.mu.Unlock()

	if r := p.reservations[pod.UID]; r != nil {
		p.endIfSeenBound(r)
	}
	if deleted && !deletedWhilePending {
		p.noteLastSize(pod)
	}
	if !deletedWhilePending {
		return
	}
	rec := p.records[p.objects.KeyOf(pod)]
	if rec != nil && p.mayWithdraw(rec, p.databaseOf(rec)) {
		p.withdraw(rec, refusal.PlanWithdrawn{Cause: refusal.PodDeleted, Pod: pod.Name})
	}
}

// endIfSeenBound ends a reservation once both PostBind and the informer have told of its binding, in either order.
func (p *Promises) endIfSeenBound(r *reservation) {
	if r.phase == bound && !p.objects.IsPending(r.Pod) {
		p.end(r)
	}
}

// end hands a reservation over to the pod's claims, with no gap. A claim that has got its node pins the member and is in
// flight, whether or not the pod was bound, so the claims are charged before the reservation's disk is released.
func (p *Promises) end(r *reservation) {
	p.unfileReservation(r)
	claims, _ := p.objects.ClaimsOf(r.Pod)
	for _, claim := range claims {
		p.ledger.ObserveClaim(claim)
	}
	if r.phase == bound {
		p.ledger.ObserveUse(claims, r.node, p.clock.Now())
	}
	if r.phase != bound {
		// No pod holds the room, so a member that the failed binding has pinned needs its seat and its other claims' disk now.
		p.restoreMoveSeat(r)
		p.refresh(r.Key)
	} else if r.record != nil {
		p.marks.add(r.Key)
	}
	p.ledger.Release(string(r.Pod.UID))
	p.logger.V(5).Info("Ended a reservation", "pod", klog.KObj(r.Pod), "group", r.Key, "node", r.node, "phase", r.phase)
}
