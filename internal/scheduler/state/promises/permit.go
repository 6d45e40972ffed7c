package promises

import (
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/scheduler/metrics"
	"berth.dev/berth/internal/scheduler/requeue"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// FrameworkTimeout is the timeout that the plugin gives the framework for a wait, and the most that the framework allows.
//
// The framework's timer rejects a pod from a goroutine of its own, and two rejections of one pod at once are a data race
// inside it. So Berth times each wait itself, under its lock, and always ends it before that timer fires.
const FrameworkTimeout = 15 * time.Minute

// longestWait leaves the ticks time to end a wait before FrameworkTimeout.
const longestWait = FrameworkTimeout - 5*time.Second

// waitPhase says how a wait at Permit stands.
type waitPhase string

const (
	waiting  waitPhase = "waiting"
	released waitPhase = "released"
	// withdrawn and timedOut both mean that the pod must let go of its node. It has done so once it is unreserved.
	withdrawn waitPhase = "withdrawn"
	timedOut  waitPhase = "timedOut"
)

// wait is a member of a new group that is held at Permit for its planned siblings.
type wait struct {
	phase waitPhase
	// since is zero for the member that completes the plan, which does not really wait.
	since   time.Time
	timeout time.Duration
	// why is set once the pod must let go.
	why refusal.Refusal
}

func (r *reservation) isWaiting() bool { return r.phase == atPermit && r.wait.phase == waiting }

func (r *reservation) mustLetGo() bool { return r.phase == atPermit && r.wait.phase != waiting }

// waiting counts the members that wait at Permit.
func (rec *record) waiting() int {
	count := 0
	for _, r := range rec.reservations {
		if r.isWaiting() {
			count++
		}
	}
	return count
}

// Permission is the answer to a member at Permit. With no field set, it may go on.
type Permission struct {
	// WaitFor are the pods that it must wait for.
	WaitFor []string
	// Refusal is why it must let go of its node.
	Refusal refusal.Refusal
	// Err is a fault of the profile.
	Err error
}

// Permit decides for a member that has been reserved. One that is part of a start waits, for at most the timeout, until
// every planned member that exists is reserved. The last of those releases all, whether it is part of the start or not.
func (p *Promises) Permit(pod *v1.Pod, partOfStart bool, timeout time.Duration) Permission {
	p.lockToDerive()
	defer p.mu.Unlock()
	self := p.reservations[pod.UID]
	if self == nil {
		return Permission{Err: errors.New(berthconfig.BerthPlacement + " is enabled for Permit but not for Reserve")}
	}
	rec := self.record
	othersWait := rec.waiting() > 0

	if partOfStart {
		self.phase = atPermit
		self.wait = &wait{phase: waiting, timeout: min(timeout, longestWait)}
	} else {
		self.phase = permitted
		if !othersWait {
			return Permission{}
		}
	}

	awaited := p.awaited(rec, p.databaseOf(rec))
	if len(awaited) == 0 {
		p.complete(self, othersWait)
	}
	if self.phase == permitted {
		return Permission{}
	}

	self.wait.since = p.clock.Now()
	p.timed.Insert(rec)
	permission := Permission{Refusal: self.wait.why}
	for _, member := range awaited {
		permission.WaitFor = append(permission.WaitFor, member.PodName())
	}
	return permission
}

// complete ends the waits of a plan that has all its members. If time has passed, the default scheduler may have filled a
// node meanwhile, so it first checks that the plan still fits.
func (p *Promises) complete(last *reservation, timeHasPassed bool) {
	rec := last.record
	if timeHasPassed {
		if change := p.checkPlan(rec, p.FiltersOf(last.Pod)); change != nil {
			p.withdraw(rec, refusal.PlanWithdrawn{Cause: refusal.NodeLost, Node: change})
			return
		}
	}
	for _, r := range rec.reservations {
		if r.isWaiting() {
			p.release(r)
		}
	}
	p.waker.Wake(requeue.Database(rec.key))
}

func (p *Promises) release(r *reservation) {
	// The member that completes the plan is not among the framework's waiting pods. It goes on by Permit's answer.
	if waitingPod := p.permits.GetWaitingPod(r.Pod.UID); waitingPod != nil {
		waitingPod.Allow(berthconfig.BerthPlacement)
	}
	p.observeWait(r, metrics.Released)
	r.wait.phase = released
	r.phase = permitted
	p.logger.V(5).Info("Released a member from Permit", "pod", klog.KObj(r.Pod), "group", r.Key, "node", r.node)
}

// endWait tells a waiting member to let go of its node.
func (p *Promises) endWait(r *reservation, phase waitPhase, why refusal.Refusal) {
	r.wait.phase = phase
	r.wait.why = why
	p.timed.Insert(r.record)

	// The scheduler rejects a deleted pod itself, and a second rejection at the same time would race with that. If it
	// has missed this pod, the next tick will not.
	latest := p.objects.Latest(r.Pod)
	if latest != nil && latest.DeletionTimestamp == nil {
		p.reject(r)
	}
}

func (p *Promises) reject(r *reservation) {
	if waitingPod := p.permits.GetWaitingPod(r.Pod.UID); waitingPod != nil {
		waitingPod.Reject(berthconfig.BerthPlacement, r.wait.why.Words().Message)
	}
}

// timeWaits ends the waits whose time is up, and repeats the rejections that have had no effect.
func (p *Promises) timeWaits(rec *record, now time.Time) {
	for _, r := range rec.reservations {
		// A pod joins the framework's waiting pods only after Permit has returned, so a rejection can miss it.
		if r.mustLetGo() {
			p.reject(r)
		}
	}
	for _, r := range rec.reservations {
		if r.isWaiting() && now.Sub(r.wait.since) >= r.wait.timeout {
			p.timeOut(r)
		}
	}
}

// timeOut gives up a plan whose members have not all come. The next one does without those, in case the rest are enough.
func (p *Promises) timeOut(r *reservation) {
	rec := r.record
	for _, member := range p.awaited(rec, p.databaseOf(rec)) {
		p.leaveOut(rec, member.Pod)
	}
	p.endWait(r, timedOut, refusal.PermitTimeout{Plugin: berthconfig.BerthPlacement, Waited: r.wait.timeout})
	p.logger.V(2).Info("A wait at Permit has timed out", "pod", klog.KObj(r.Pod), "group", rec.key, "timeout", r.wait.timeout)

	// If no sibling waits, Unreserve decides whether the seats may go.
	if rec.waiting() > 0 {
		p.withdraw(rec, refusal.PlanWithdrawn{Cause: refusal.PodFailed, Pod: r.Pod.Name})
	}
}

// observeWait records how long a pod was held at Permit, if it was.
func (p *Promises) observeWait(r *reservation, result string) {
	if !r.wait.since.IsZero() {
		metrics.PermitWaits.WithLabelValues(result).Observe(p.clock.Since(r.wait.since).Seconds())
	}
}

// awaited returns the planned members that have arrived. A reserved member has no planned seat, so it is not among them.
func (p *Promises) awaited(rec *record, db *group.Database) []*group.Member {
	var awaited []*group.Member
	for _, member := range db.Members {
		if rec.isPlanned(member.Name) && p.Arrived(member) {
			awaited = append(awaited, member)
		}
	}
	return awaited
}

// waitsInVain reports whether members wait at Permit, and no sibling is on its way there to release them.
func (p *Promises) waitsInVain(rec *record, db *group.Database) bool {
	if rec.waiting() == 0 {
		return false
	}
	isBeforePermit := func(r *reservation) bool { return r.phase == reserved }
	return !slices.ContainsFunc(rec.reservations, isBeforePermit) && len(p.awaited(rec, db)) == 0
}

// Arrived reports whether a member's pod exists and can be scheduled now. Berth waits for no other, since most operators
// create a second member only once the first is ready. It reads no promise, and so needs no lock.
func (p *Promises) Arrived(member *group.Member) bool {
	pod := member.Pod
	if pod == nil || pod.DeletionTimestamp != nil || !p.profiles.Serves(pod) {
		return false
	}
	if len(pod.Spec.SchedulingGates) > 0 || group.Validate(pod) != nil || member.Unbound() != nil {
		return false
	}
	claims, complete := p.objects.ClaimsOf(pod)
	return complete && !slices.ContainsFunc(claims, p.mustBeBoundFirst)
}

// mustBeBoundFirst reports whether a claim keeps its pod from being scheduled, because its class binds it beforehand.
func (p *Promises) mustBeBoundFirst(claim *v1.PersistentVolumeClaim) bool {
	return claim.Status.Phase != v1.ClaimBound && !storage.Delayed(p.objects.ClassOf(claim))
}
