package state

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/metrics"
)

// reservation is a pod from Reserve until the informer shows it bound, or until Unreserve.
type reservation struct {
	pod      *v1.Pod
	node     string
	requests Resources
	key      group.Key
	// record and member are unset for a pod that is no member.
	record *record
	member string
	// waitsFor is the plugin that holds it at Permit, until it is released.
	waitsFor string
	released bool
	// It waits from since until deadline, by the real clock, as the framework's timer does.
	since, deadline time.Time
	// withdrawn is why its plan was given up.
	withdrawn string
	bound     bool
}

// Reserve takes a node's room and disk for a candidate, in place of its planned seat. A second call does nothing.
func (c *Cluster) Reserve(candidate *Candidate, nodeName string) *fwk.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	pod := candidate.Pod
	if c.reservations[pod.UID] != nil {
		return nil
	}
	node := c.Node(nodeName)
	if node == nil {
		return fwk.AsStatus(fmt.Errorf("node %s no longer exists", nodeName))
	}
	if shortfall := c.Ledger.Reserve(string(pod.UID), &candidate.Storage, node); shortfall != nil {
		return fwk.AsStatus(fmt.Errorf("the disk of node %s was taken meanwhile: %s", nodeName, shortfall.Explain()))
	}
	c.waker.Forget(pod.UID)
	candidate.reserved = true
	r := &reservation{pod: pod, node: nodeName, requests: RequestsOf(pod), key: candidate.Key, member: candidate.Member}
	c.reservations[pod.UID] = r
	c.editNode(nodeName, func(n *nodeRecord) { n.reservations = append(n.reservations, r) })
	if r.member == "" {
		return nil
	}
	r.record = c.record(r.key)
	r.record.reservations = append(r.record.reservations, r)
	if s := r.record.seats[r.member]; s != nil && s.planned {
		c.dropSeat(r.record, r.member) // The pods that it blocked are retried, if only to learn that the room is taken.
	}
	c.mark(r.key)
	return nil
}

// Unreserve gives back what Reserve took. If that leaves a plan unable to start, it withdraws the plan.
func (c *Cluster) Unreserve(candidate *Candidate) {
	pod := candidate.Pod
	if !candidate.reserved {
		c.Refused(pod) // Reserve has failed, here or in an earlier plugin.
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.reservations[pod.UID]
	if r == nil {
		return
	}
	c.end(r)
	if r.record == nil {
		return
	}
	if r.waitsFor != "" {
		r.waited(metrics.Withdrawn)
		c.waker.Subscribe(pod, r.key) // Any other failure is retried by the scheduler, after its back-off.
	}
	switch {
	case r.released || r.withdrawn != "":
	case r.waitsFor != "" && !time.Now().Before(r.deadline):
		for _, m := range c.awaited(r.record) {
			c.leaveOut(r.record, m.Pod)
		}
	default:
		c.leaveOut(r.record, pod)
	}
	if !r.released && r.record.waiting() > 0 || !c.started(r.record, c.resolve(r.key, nil, c.Fleet()), allGroups) {
		c.withdraw(r.record, "pod "+pod.Name+" failed or timed out")
	}
	c.waker.WakeAfter(r.key, r.record.pause())
}

// Bound records that a pod's binding has been accepted.
func (c *Cluster) Bound(pod *v1.Pod) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.reservations[pod.UID]; r != nil {
		r.bound = true
		if r.record != nil {
			r.record.withdrawals = 0
		}
		c.settle(r)
	}
}

// settle ends the reservation of a bound pod once the informer no longer shows the pod pending.
func (c *Cluster) settle(r *reservation) {
	if pod := c.Index.Pod(r.pod.Namespace, r.pod.Name); r.bound &&
		(pod == nil || pod.UID != r.pod.UID || pod.Spec.NodeName != "") {
		c.end(r)
	}
}

// end hands a reservation over to the claims, which may pin the member and be in flight, with no gap in between.
func (c *Cluster) end(r *reservation) {
	delete(c.reservations, r.pod.UID)
	c.editNode(r.node, func(n *nodeRecord) { n.reservations = without(n.reservations, r) })
	if r.record != nil {
		r.record.reservations = without(r.record.reservations, r)
	}
	claims, _ := c.Index.ClaimsOf(r.pod)
	for _, claim := range claims {
		c.Ledger.ObserveClaim(claim)
	}
	if !r.bound {
		c.refresh(r.key)
	} else if r.record != nil {
		c.dirtyMu.Lock()
		c.dirty.Insert(r.key)
		c.dirtyMu.Unlock()
	}
	c.Ledger.Release(string(r.pod.UID))
}
