package state

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/metrics"
	"berth.dev/berth/internal/scheduler/state/ledger"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	allGroups = ^survival.Groups(0)
	// unfitTime is how long plans leave out a pod that failed where one had put it.
	unfitTime = 30 * time.Second
)

// View is a database as a scheduling cycle sees it.
type View struct {
	*group.Database
	Fleet *topology.Fleet
	// Planned are the seats of the members without data, by member.
	Planned map[string]Seat
	// Waiting are the members at Permit.
	Waiting sets.Set[string]
	// Unfit are the members that a plan should leave out.
	Unfit sets.Set[string]
	// Started are the groups that are no longer new.
	Started survival.Groups
	// Withdrawing is true until the members of a withdrawn plan have let go.
	Withdrawing bool
	// MissingSet is the StatefulSet that should give the size, if it is deleted or has not been seen yet. Its pods must
	// not start as a smaller group.
	MissingSet string
}

// Seat is where a plan puts a member.
type Seat struct {
	Node string
	// Evicts is nil unless the member must preempt first. It then has the pods that the plan lets it evict.
	Evicts sets.Set[types.UID]
}

// View derives the database of a candidate that is a member, and completes the candidate. Its pod is retried when the
// database or its policies change.
func (c *Cluster) View(candidate *Candidate) *View {
	c.waker.Subscribe(candidate.Pod, candidate.Key)
	c.waker.Subscribe(candidate.Pod, policiesIn(candidate.Key.Namespace))
	c.mu.Lock()
	defer c.mu.Unlock()
	v := &View{Fleet: c.Fleet(), Planned: map[string]Seat{}, Waiting: sets.New[string](), Unfit: sets.New[string]()}
	v.Database = c.resolve(candidate.Key, candidate.Pod, v.Fleet)
	c.apply(v.Database)

	rec := c.record(candidate.Key)
	candidate.Member, candidate.Storage.Pinned, candidate.Storage.Seat = v.Subject.Name, v.Subject.Pin.Pinned(), ""
	for member, s := range rec.seats {
		if s.planned {
			v.Planned[member] = Seat{s.node, s.evicts}
			if member == candidate.Member {
				candidate.Storage.Seat = s.hold
			}
		}
	}
	v.MissingSet = c.missingSet(candidate.Pod)
	for _, r := range rec.reservations {
		v.Withdrawing = v.Withdrawing || r.withdrawn != ""
		if !r.released {
			v.Waiting.Insert(r.member)
		}
	}
	for _, m := range v.Members {
		if m.Pod != nil && m != v.Subject && !rec.unfit[m.Pod.UID].IsZero() {
			v.Unfit.Insert(m.Name)
		}
	}
	for g := range survival.MaxGroups {
		if c.started(rec, v.Database, 1<<g) {
			v.Started |= 1 << g
		}
	}
	return v
}

func (c *Cluster) missingSet(pod *v1.Pod) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.APIVersion != "apps/v1" || owner.Kind != group.KindStatefulSet ||
		pod.Annotations[berth.AnnotationMembers] != "" {
		return ""
	}
	set, exists, _ := c.Index.StatefulSets.GetByKey(pod.Namespace + "/" + owner.Name) // A store does not fail.
	if exists && set.(metav1.Object).GetDeletionTimestamp() == nil {
		return ""
	}
	return owner.Name
}

// started reports whether a member of one of the groups is bound, has data or is released by Permit.
func (c *Cluster) started(rec *record, db *group.Database, groups survival.Groups) bool {
	return slices.ContainsFunc(db.Members, func(m *group.Member) bool {
		return m.Groups&groups != 0 && (c.hasData(m) || m.Node != "" && !rec.holdsBack(m.Name))
	})
}

// hasData also counts a volume that any node reaches, if it took a scheduled pod to bind it.
func (c *Cluster) hasData(m *group.Member) bool {
	return m.Pin.Pinned() || slices.ContainsFunc(m.Claims, func(claim *v1.PersistentVolumeClaim) bool {
		return claim.Status.Phase == v1.ClaimBound && storage.Delayed(c.Class(volume.GetPersistentVolumeClaimClass(claim)))
	})
}

func (rec *record) holdsBack(member string) bool {
	return slices.ContainsFunc(rec.reservations, func(r *reservation) bool { return r.member == member && !r.released })
}

// waiting counts the members at Permit.
func (rec *record) waiting() int {
	count := 0
	for _, r := range rec.reservations {
		if r.waitsFor != "" && r.withdrawn == "" {
			count++
		}
	}
	return count
}

// pause is how long a database rests after a withdrawal. It grows, so that a plan that always fails does not spin.
func (rec *record) pause() time.Duration { return 50 * time.Millisecond << min(rec.withdrawals, 8) }

// Arrived reports whether a member's pod exists and can be scheduled now. Berth waits for no other.
func (c *Cluster) Arrived(m *group.Member) bool {
	pod := m.Pod
	if pod == nil || !c.serves(pod) || pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 ||
		group.Validate(pod) != nil || m.Unbound() != nil {
		return false
	}
	claims, complete := c.Index.ClaimsOf(pod)
	return complete && !slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool {
		return claim.Status.Phase != v1.ClaimBound && !storage.Delayed(c.Class(volume.GetPersistentVolumeClaimClass(claim)))
	})
}

// Assignment is one member's part of a plan.
type Assignment struct {
	Seat
	Member *group.Member
	// Pod is the member's pod, or its model.
	Pod *v1.Pod
	Fit *ledger.Fit
}

// Commit gives members their seats, and retries those that exist.
func (c *Cluster) Commit(logger klog.Logger, candidate *Candidate, plan []Assignment) {
	siblings := map[string]*v1.Pod{}
	c.mu.Lock()
	for _, a := range plan {
		s := &seat{
			record: c.record(candidate.Key), member: a.Member.Name, groups: a.Member.Groups, node: a.Node,
			podName: a.Member.PodName(), evicts: a.Evicts,
		}
		c.planSeat(s, a.Pod, a.Fit)
		if a.Member.Name == candidate.Member {
			candidate.Storage.Seat = s.hold
		} else if a.Member.Pod != nil {
			siblings[a.Member.Pod.Name] = a.Member.Pod
		}
	}
	c.mu.Unlock()
	c.handle.Activate(logger, siblings)
}

// Withdraw gives up the plan of a candidate's database: its planned seats end, and its members at Permit let go.
func (c *Cluster) Withdraw(candidate *Candidate, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.withdraw(c.record(candidate.Key), reason)
	candidate.Storage.Seat = ""
}

// Failed handles a member that was refused a node which had passed the look-ahead, or that cannot make room on its
// seat. The member and its siblings are retried after a pause, and for a while those do not count on it.
func (c *Cluster) Failed(candidate *Candidate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failed(c.record(candidate.Key), candidate.Pod)
}

// Refused handles a pod that a plugin has refused before Berth reserved it. If a plan that has yet to start counts on
// it, it has failed.
func (c *Cluster) Refused(pod *v1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rec := c.records[c.keyOf(pod)]
	if rec == nil {
		return
	}
	db := c.resolve(rec.key, nil, c.Fleet())
	if c.starting(rec, db) &&
		slices.ContainsFunc(db.Members, func(m *group.Member) bool { return c.awaits(rec, m) && m.Pod.UID == pod.UID }) {
		c.failed(rec, pod)
	}
}

// starting reports whether a database's plan, if it has one, can still be given up without stranding a volume.
func (c *Cluster) starting(rec *record, db *group.Database) bool {
	return rec.waiting() > 0 || !c.started(rec, db, allGroups)
}

// awaited returns the planned members that exist and are not reserved yet.
func (c *Cluster) awaited(rec *record) []*group.Member {
	members := c.resolve(rec.key, nil, c.Fleet()).Members
	return slices.DeleteFunc(members, func(m *group.Member) bool { return !c.awaits(rec, m) })
}

func (c *Cluster) awaits(rec *record, m *group.Member) bool {
	s := rec.seats[m.Name]
	return s != nil && s.planned && c.Arrived(m)
}

// waited records how long a pod was held at Permit, if it was.
func (r *reservation) waited(result string) {
	if !r.since.IsZero() {
		metrics.PermitWaits.WithLabelValues(result).Observe(time.Since(r.since).Seconds())
	}
}

func (r *reservation) beforePermit() bool { return r.waitsFor == "" && !r.released }

// leaveOut keeps a pod out of its siblings' plans for a while, so that they can start if they are enough.
func (c *Cluster) leaveOut(rec *record, pod *v1.Pod) {
	if rec.unfit == nil {
		rec.unfit = map[types.UID]time.Time{}
	}
	rec.unfit[pod.UID] = c.clock.Now().Add(unfitTime)
	c.busy.Insert(rec)
}

func (c *Cluster) failed(rec *record, pod *v1.Pod) {
	c.leaveOut(rec, pod)
	if !c.withdraw(rec, "pod "+pod.Name+" could not take its place") {
		rec.withdrawals++
	}
	c.waker.WakeAfter(rec.key, rec.pause())
}

// withdraw reports whether there was a plan to give up.
func (c *Cluster) withdraw(rec *record, reason string) bool {
	withdrawn := false
	for member, s := range rec.seats {
		if s.planned {
			withdrawn = true
			c.dropSeat(rec, member)
		}
	}
	for _, r := range rec.reservations {
		if r.waitsFor != "" && r.withdrawn == "" {
			withdrawn = true
			r.withdrawn = "group " + rec.key.Name + " let go of its places, and will be planned again: " + reason
			c.busy.Insert(rec)
			// The scheduler itself rejects a deleted pod. If it has missed this one, the next tick will not.
			if pod := c.Index.Pod(r.pod.Namespace, r.pod.Name); pod != nil && pod.UID == r.pod.UID && pod.DeletionTimestamp == nil {
				c.reject(r)
			}
		}
	}
	if withdrawn {
		rec.withdrawals++
	}
	return withdrawn
}

// reject ends a wait at Permit, unless its timer is about to: two rejections at once race inside the framework.
func (c *Cluster) reject(r *reservation) {
	if waiting := c.handle.GetWaitingPod(r.pod.UID); waiting != nil && time.Until(r.deadline) > tick {
		waiting.Reject(r.waitsFor, r.withdrawn)
	}
}

// Permit decides for a reserved member, on behalf of a plugin. If gated, it waits until every planned member that
// exists is reserved; the last of those releases all. The caller ends the wait after the timeout.
func (c *Cluster) Permit(plugin string, pod *v1.Pod, gated bool, timeout time.Duration) *Verdict {
	c.mu.Lock()
	defer c.mu.Unlock()
	self := c.reservations[pod.UID]
	if self == nil {
		return &Verdict{Withdrawn: plugin + " is enabled for Permit but not for Reserve"}
	}
	rec := self.record
	others := rec.waiting()
	if gated {
		self.waitsFor, self.deadline = plugin, time.Now().Add(timeout)
	} else if self.released = true; others == 0 {
		return &Verdict{}
	}

	var missing []string
	for _, m := range c.awaited(rec) {
		missing = append(missing, m.PodName())
	}
	if len(missing) == 0 {
		c.release(rec, others > 0)
	}
	if self.released {
		return &Verdict{}
	}
	self.since = time.Now()
	return &Verdict{WaitFor: missing, Withdrawn: self.withdrawn}
}

// Verdict is what Permit decides. The zero value lets the pod go on.
type Verdict struct {
	// WaitFor are the pods that it waits for.
	WaitFor []string
	// Withdrawn, if set, is why it must let go.
	Withdrawn string
}

// release lets the waiting members go on. If they have waited, it first checks that the plan still fits.
func (c *Cluster) release(rec *record, waited bool) {
	if waited {
		if err := c.planFits(rec); err != nil {
			c.withdraw(rec, err.Error())
			return
		}
	}
	for _, r := range rec.reservations {
		if r.waitsFor != "" && r.withdrawn == "" {
			if waiting := c.handle.GetWaitingPod(r.pod.UID); waiting != nil {
				waiting.Allow(r.waitsFor)
			}
			r.waited(metrics.Released)
			r.waitsFor, r.released = "", true
		}
	}
	c.waker.Wake(rec.key)
}

func (c *Cluster) planFits(rec *record) error {
	for _, r := range rec.reservations {
		if r.waitsFor != "" {
			if err := c.stillFits(r.node, &r.requests, r); err != nil {
				return err
			}
		}
	}
	for _, s := range rec.seats {
		if s.planned && s.evicts == nil {
			if err := c.stillFits(s.node, &s.requests, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
